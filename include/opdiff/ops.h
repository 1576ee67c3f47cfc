/* The interface between opdiff and a library that defines ops of its own, for `--ops`.
 *
 * The library exports one function, opdiff_ops. An op's functions take the opdiff_call of opdiff.h, and may use its
 * `op`, `dtype`, inputs and attrs, and call `input`, `attr`, `output` and `message`. Tensors are contiguous and on the
 * CPU. A library may be a backend as well. The rules of compatibility are those of opdiff.h. */
#ifndef OPDIFF_OPS_H
#define OPDIFF_OPS_H

#include <opdiff/opdiff.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Start it with OPDIFF_OP_HEAD. */
typedef struct opdiff_op {
  size_t struct_size;
  uint32_t abi_major;
  uint32_t abi_minor;

  /* As in "scale(Tensor input, Tensor? bias, float alpha=1)". docs/your-kernel.md lists the types. */
  const char* schema;
  /* Asks for each output, or returns OPDIFF_INVALID with a message. Every tensor's `data` is NULL. */
  opdiff_status (*shapes)(opdiff_call* call);
  /* Asks for each output and computes it. Whatever the case's dtype, this is called in f64 and in f32, and should
   * compute in `call->dtype`: the difference is part of the measured error bound. */
  opdiff_status (*reference)(opdiff_call* call);
  /* The same for "grad_<input>". The outputs and the upstream gradients are inputs too. An input that the op updates
   * has its first value, and "updated_<input>" the new one. May be NULL. */
  opdiff_status (*backward)(opdiff_call* call);
  /* For `opdiff list ops`. May be NULL. */
  const char* summary;

  /* Since 1.1. The outputs besides the first that have an upstream gradient, separated by spaces. May be NULL. */
  const char* upstreams;
} opdiff_op;

#define OPDIFF_OP_HEAD sizeof(opdiff_op), OPDIFF_ABI_MAJOR, OPDIFF_ABI_MINOR

/* The op with this number, counting from 0, or NULL past the last. It must outlive the call. */
__attribute__((visibility("default"))) const opdiff_op* opdiff_ops(int32_t number);

#ifdef __cplusplus
}
#endif

#endif
