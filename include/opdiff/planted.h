/* How a backend that holds deliberate bugs lists them for `opdiff selftest`. opdiff's own `faulty` backend does;
 * an ordinary backend has no use for this header. */
#ifndef OPDIFF_PLANTED_H
#define OPDIFF_PLANTED_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct opdiff_planted_bug {
  const char* name; /* The backend's option that switches it on. */
  const char* defect;
  const char* ops;             /* Those that it affects, separated by spaces. */
  int32_t needs_large_tensors; /* Only a tensor past 2^31 bytes shows it. */
  int32_t hangs;               /* A run never returns, so the hunt for it should not wait long. */
} opdiff_planted_bug;

/* The bug with this number, from 0, or NULL past the last. It stays valid until the next call. */
__attribute__((visibility("default"))) const opdiff_planted_bug* opdiff_planted_bugs(int32_t number);

#ifdef __cplusplus
}
#endif

#endif
