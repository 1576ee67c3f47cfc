/* A backend in plain C: the product of two f32 matrices, in any layout. */
#include <opdiff/opdiff.h>

static opdiff_status refuse(opdiff_call* call, opdiff_status status, const char* reason) {
  call->message(call, reason);
  return status;
}

static opdiff_status run(opdiff_call* call) {
  const DLTensor* a = call->input(call, "input");
  const DLTensor* b = call->input(call, "other");
  if (call->dtype.code != kDLFloat || call->dtype.bits != 32) return refuse(call, OPDIFF_UNSUPPORTED, "only f32");
  if (a->ndim != 2 || b->ndim != 2) return refuse(call, OPDIFF_UNSUPPORTED, "only matrices");
  if (a->shape[1] != b->shape[0]) return refuse(call, OPDIFF_INVALID, "the inner sizes differ");

  /* Ask for the output by the shape that you computed: opdiff checks that too. It comes contiguous. */
  const int64_t shape[2] = {a->shape[0], b->shape[1]};
  const DLTensor* output = call->output(call, "output", call->dtype, 2, shape, NULL);
  if (output == NULL) return OPDIFF_FAILED;

  const float* x = a->data;
  const float* y = b->data;
  float* z = output->data;
  for (int64_t i = 0; i < shape[0]; ++i) {
    for (int64_t j = 0; j < shape[1]; ++j) {
      float sum = 0;
      for (int64_t k = 0; k < a->shape[1]; ++k) {
        sum += x[i * a->strides[0] + k * a->strides[1]] * y[k * b->strides[0] + j * b->strides[1]];
      }
      z[i * shape[1] + j] = sum;
    }
  }
  return OPDIFF_OK;
}

const opdiff_backend* opdiff_entry(void) {
  static const opdiff_backend backend = {OPDIFF_BACKEND_HEAD, .device_type = kDLCPU, .run = run, .ops = "matmul"};
  return &backend;
}
