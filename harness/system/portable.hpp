// For code that must give the same bits on the host and on a GPU.
#pragma once

#include <cstring>

#ifdef __CUDACC__
#define OPDIFF_PORTABLE __host__ __device__ inline
#else
#define OPDIFF_PORTABLE inline
#endif

namespace opdiff {

template <class To, class From>
OPDIFF_PORTABLE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace opdiff
