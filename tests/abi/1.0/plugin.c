/* Frozen, like the header beside it. It uses the members of each struct, so that one which moves fails the test. */
#include <opdiff/opdiff.h>
#include <string.h>

static opdiff_status open_session(opdiff_session* session) {
  session->ops = "hardtanh";
  session->state = session;
  session->describe(session, "frozen", "1.0");
  return session->device_type == kDLCPU && !session->strict ? OPDIFF_OK : OPDIFF_FAILED;
}

static opdiff_status query(opdiff_call* call) {
  const opdiff_input* input = call->inputs[0];
  const opdiff_attr* limit = call->attrs[0];
  if (call->variant[0] == '\0') call->offer_variant(call, "only");
  call->declared = OPDIFF_ALLOW_FAST_MATH;
  call->workspace_estimate = 64;
  call->message(call, "the call is not what version 1.0 describes");
  const int holds = call->session->state == call->session && strcmp(call->op, "hardtanh") == 0 && call->backward &&
                    call->allowed == 0 && call->input_count == 2 && strcmp(input->name, "input") == 0 &&
                    input->alignment == 256 && input->wants_grad && !input->updated && input->tensor.shape[0] == 9 &&
                    call->attr_count == 2 && limit->kind == OPDIFF_ATTR_REAL && !limit->is_list && limit->count == 1;
  return holds ? OPDIFF_OK : OPDIFF_FAILED;
}

static opdiff_status prepare(opdiff_call* call) {
  call->algorithm(call, call->session->option);
  call->state = call->workspace(call, "limit", sizeof(float));
  *(float*)call->state = (float)call->attr(call, "max_val")->reals[0];
  return OPDIFF_OK;
}

static opdiff_status run(opdiff_call* call) {
  const DLTensor* input = call->input(call, "input");
  const float* x = input->data;
  const float limit = *(float*)call->state;
  float* y = call->output(call, "output", call->dtype, 1, input->shape, NULL)->data;
  for (int64_t i = 0; i < input->shape[0]; ++i) y[i] = x[i] > limit ? limit : x[i] < -limit ? -limit : x[i];
  return OPDIFF_OK;
}

static opdiff_status backward(opdiff_call* call) {
  const DLTensor* input = call->input(call, "input");
  const float* x = input->data;
  const float* upstream = call->input(call, "grad_output")->data;
  const float limit = *(float*)call->state;
  float* gradient = call->output(call, "grad_input", call->dtype, 1, input->shape, NULL)->data;
  for (int64_t i = 0; i < input->shape[0]; ++i) gradient[i] = -limit < x[i] && x[i] < limit ? upstream[i] : 0;
  return OPDIFF_OK;
}

const opdiff_backend* opdiff_entry(void) {
  static const opdiff_backend table = {OPDIFF_BACKEND_HEAD,  .device_type = kDLCPU, .run = run,
                                       .backward = backward, .query = query,        .prepare = prepare,
                                       .open = open_session};
  return &table;
}
