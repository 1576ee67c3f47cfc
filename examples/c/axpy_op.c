/* An op of your own in C, for --ops: output = alpha * x + y. */
#include <opdiff/ops.h>
#include <string.h>

static const DLTensor* output_like(opdiff_call* call, const DLTensor* x) {
  return call->output(call, "output", call->dtype, x->ndim, x->shape, NULL);
}

static opdiff_status shapes(opdiff_call* call) {
  const DLTensor* x = call->input(call, "x");
  const DLTensor* y = call->input(call, "y");
  if (x->ndim != y->ndim || memcmp(x->shape, y->shape, x->ndim * sizeof *x->shape) != 0) {
    call->message(call, "x and y must have the same shape");
    return OPDIFF_INVALID;
  }
  return output_like(call, x) == NULL ? OPDIFF_FAILED : OPDIFF_OK;
}

static opdiff_status reference(opdiff_call* call) {
  const DLTensor* x = call->input(call, "x");
  const DLTensor* y = call->input(call, "y");
  const double alpha = call->attr(call, "alpha")->reals[0];
  const DLTensor* output = output_like(call, x);
  if (output == NULL) return OPDIFF_FAILED;
  int64_t count = 1;
  for (int axis = 0; axis < x->ndim; ++axis) count *= x->shape[axis];
  for (int64_t i = 0; i < count; ++i) {
    if (call->dtype.bits == 64) {
      ((double*)output->data)[i] = alpha * ((double*)x->data)[i] + ((double*)y->data)[i];
    } else {
      ((float*)output->data)[i] = (float)alpha * ((float*)x->data)[i] + ((float*)y->data)[i];
    }
  }
  return OPDIFF_OK;
}

const opdiff_op* opdiff_ops(int32_t number) {
  static const opdiff_op axpy = {OPDIFF_OP_HEAD, .schema = "axpy(Tensor x, Tensor y, float alpha=1)", .shapes = shapes,
                                 .reference = reference, .summary = "alpha * x + y."};
  return number == 0 ? &axpy : NULL;
}
