/* A relu for contiguous or strided f32 matrices that misbehaves in the way that its option names. */
#define _POSIX_C_SOURCE 200809L
#include <opdiff/opdiff.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const opdiff_call* call, const char* option) { return strcmp(call->session->option, option) == 0; }

static float spoiled(const opdiff_call* call, float right, int64_t row, int64_t column, int64_t columns) {
  static int runs = 0;
  runs += row == 0 && column == 0;
  if (is(call, "last-column") && column == columns - 1) return right + 1;
  if (is(call, "one-row") && row == 2) return right + 1;
  if (is(call, "factor")) return right * 1.25F;
  if (is(call, "one-element") && row == 7 && column == 11) return right + 1;
  if (is(call, "offset")) return right + 0.5F;
  if (is(call, "third-run") && runs == 3) return right + 1;
  if (is(call, "variants") && strcmp(call->variant, "bad") == 0) return right + 1;
  return right;
}

static opdiff_status misbehave(opdiff_call* call, const DLTensor* input, float* y, int64_t count) {
  float* x = (float*)input->data;
  if (is(call, "overrun")) y[count] = x[count]; /* Copies one guard onto another. */
  if (is(call, "far-overrun")) y[count + 1000] = 0;
  if (is(call, "underrun")) y[-1] += 1;
  if (is(call, "overread")) y[0] = ((volatile float*)x)[count + 1000];
  if (is(call, "gap")) x[input->shape[1]] = 0;
  if (is(call, "changes-input")) x[3] = -x[3];
  if (is(call, "overwrites-input")) memset(x, 0, count * sizeof *x);
  if (is(call, "workspace")) ((char*)call->workspace(call, "scratch", 10))[10] += 1;
  if (is(call, "greedy") && call->workspace(call, "scratch", (uint64_t)1 << 50) == NULL) return OPDIFF_FAILED;
  if (is(call, "exit")) exit(0);
  if (is(call, "noisy-abort") && puts("last words") >= 0) abort();
  if (is(call, "stall") && count > 100) {
    FILE* file = fopen("worker.pid.part", "w");
    fprintf(file, "%d", (int)getpid());
    fclose(file);
    rename("worker.pid.part", "worker.pid");
    for (;;) pause();
  }
  return OPDIFF_OK;
}

static opdiff_status run(opdiff_call* call) {
  const DLTensor* input = call->input(call, "input");
  const DLTensor* output = call->output(call, "output", input->dtype, input->ndim, input->shape, NULL);
  if (output == NULL) return OPDIFF_FAILED;
  if (is(call, "works-once") && call->state != NULL) return OPDIFF_OK;
  call->state = call;
  const int64_t rows = input->shape[0];
  const int64_t columns = input->shape[1];
  float* y = (float*)output->data;
  for (int64_t row = 0; row < rows - is(call, "short"); ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const float x = ((const float*)input->data)[row * input->strides[0] + column * input->strides[1]];
      const int64_t place = is(call, "transposed") ? column * rows + row : row * columns + column;
      y[place] = spoiled(call, x < 0 ? 0 : x, row, column, columns);
    }
  }
  return misbehave(call, input, y, rows * columns);
}

static opdiff_status query(opdiff_call* call) {
  if (is(call, "variants")) {
    call->offer_variant(call, "good");
    call->offer_variant(call, "bad");
  }
  if (is(call, "overwrites-input")) call->overwrites(call, "input");
  call->message(call, "not today");
  if (is(call, "declines")) return OPDIFF_UNSUPPORTED;
  return is(call, "calls-it-invalid") ? OPDIFF_INVALID : OPDIFF_OK;
}

const opdiff_backend* opdiff_entry(void) {
  static const opdiff_backend backend = {OPDIFF_BACKEND_HEAD, kDLCPU, run, "relu", NULL, query};
  return &backend;
}
