/* Shows the bugs of oneDNN 2.6 in docs/findings.md with its C interface alone. Each runs in a child, as it may crash.
 */
#include <math.h>
#include <oneapi/dnnl/dnnl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DIMS(...) \
  sizeof((dnnl_dim_t[]){__VA_ARGS__}) / sizeof(dnnl_dim_t), (dnnl_dims_t) { __VA_ARGS__ }
#define CHECK(call) check(call, #call)

enum { kRoom = 1 << 18 };
static float data[4][kRoom];
static dnnl_engine_t engine;

static void check(dnnl_status_t status, const char* call) {
  if (status == dnnl_success) return;
  printf("status %d from %.40s\n", status, call);
  exit(0);
}

static dnnl_memory_desc_t tensor(int rank, const dnnl_dims_t shape, dnnl_format_tag_t tag) {
  dnnl_memory_desc_t desc;
  CHECK(dnnl_memory_desc_init_by_tag(&desc, rank, shape, dnnl_f32, tag));
  return desc;
}

static dnnl_primitive_desc_t plan(const void* op, const_dnnl_primitive_attr_t attr, const_dnnl_primitive_desc_t hint) {
  dnnl_primitive_desc_t planned;
  CHECK(dnnl_primitive_desc_create(&planned, op, attr, engine, hint));
  return planned;
}

/* Argument i is data[i]. The list ends in 0. */
static void run(dnnl_primitive_desc_t planned, const int* names) {
  dnnl_exec_arg_t args[4];
  int count = 0;
  for (; names[count] != 0; ++count) {
    const dnnl_memory_desc_t* desc = dnnl_primitive_desc_query_md(planned, dnnl_query_exec_arg_md, names[count]);
    args[count].arg = names[count];
    CHECK(dnnl_memory_create(&args[count].memory, desc, engine, data[count]));
  }
  dnnl_stream_t stream;
  dnnl_primitive_t primitive;
  CHECK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
  CHECK(dnnl_primitive_create(&primitive, planned));
  CHECK(dnnl_primitive_execute(primitive, stream, count, args));
}

static const int kUnary[] = {DNNL_ARG_SRC, DNNL_ARG_DST, 0};

static void scratchpad_overrun(void) {
  const dnnl_memory_desc_t x = tensor(DIMS(32, 4, 32, 32), dnnl_nhwc), y = tensor(DIMS(32, 8, 16, 16), dnnl_nhwc);
  const dnnl_memory_desc_t w = tensor(DIMS(8, 4, 1, 1), dnnl_format_tag_any);
  const dnnl_dims_t two = {2, 2}, none = {0, 0};
  dnnl_convolution_desc_t forward, backward;
  CHECK(dnnl_convolution_forward_desc_init(&forward, dnnl_forward, dnnl_convolution_direct, &x, &w, NULL, &y, two, none,
                                           none));
  CHECK(dnnl_convolution_backward_weights_desc_init(&backward, dnnl_convolution_direct, &x, &w, NULL, &y, two, none,
                                                    none));
  dnnl_primitive_attr_t attr;
  CHECK(dnnl_primitive_attr_create(&attr));
  CHECK(dnnl_primitive_attr_set_scratchpad_mode(attr, dnnl_scratchpad_mode_user));
  dnnl_primitive_desc_t planned = plan(&backward, attr, plan(&forward, NULL, NULL));
  const size_t size = dnnl_memory_desc_get_size(dnnl_primitive_desc_query_md(planned, dnnl_query_scratchpad_md, 0));
  char* scratchpad = memset(data[3], 1, sizeof data[3]);
  run(planned, (int[]){DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_SCRATCHPAD, 0});
  int changed = 0;
  for (size_t at = size; at < sizeof data[3]; ++at) changed += scratchpad[at] != 1;
  printf("%d bytes changed past a scratchpad of %zu\n", changed, size);
}

static void matmul(dnnl_dim_t batch, dnnl_dim_t columns) {
  const dnnl_memory_desc_t a = tensor(DIMS(batch, 2, 3), dnnl_abc), b = tensor(DIMS(batch, 3, columns), dnnl_abc);
  const dnnl_memory_desc_t c = tensor(DIMS(batch, 2, columns), dnnl_abc);
  dnnl_matmul_desc_t op;
  CHECK(dnnl_matmul_desc_init(&op, &a, &b, NULL, &c));
  run(plan(&op, NULL, NULL), (int[]){DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, 0});
  puts("not seen");
}
static void matmul_no_columns(void) { matmul(2, 0); }
static void matmul_empty_batch(void) { matmul(0, 3); }

static void reorder(dnnl_memory_desc_t from, dnnl_memory_desc_t to) {
  dnnl_primitive_desc_t planned;
  CHECK(dnnl_reorder_primitive_desc_create(&planned, &from, engine, &to, engine, NULL));
  run(planned, kUnary);
}

static void empty_reorder(void) {
  dnnl_memory_desc_t from;
  CHECK(dnnl_memory_desc_init_by_strides(&from, DIMS(0, 3, 3), dnnl_f32, (dnnl_dims_t){1, 3, 1}));
  reorder(from, tensor(DIMS(0, 3, 3), dnnl_abc));
  puts("not seen");
}

static void empty_blocked_cat(void) {
  const dnnl_memory_desc_t parts[] = {tensor(DIMS(3, 3, 0), dnnl_nCw8c), tensor(DIMS(3, 1, 0), dnnl_nCw8c)};
  const dnnl_memory_desc_t whole = tensor(DIMS(3, 4, 0), dnnl_nCw8c);
  dnnl_primitive_desc_t planned;
  CHECK(dnnl_concat_primitive_desc_create(&planned, &whole, 2, 1, parts, NULL, engine));
  run(planned, (int[]){DNNL_ARG_MULTIPLE_SRC, DNNL_ARG_MULTIPLE_SRC + 1, DNNL_ARG_DST, 0});
  puts("not seen");
}

static float elementwise(dnnl_alg_kind_t function, float x) {
  const dnnl_memory_desc_t one = tensor(DIMS(1), dnnl_a);
  dnnl_eltwise_desc_t op;
  CHECK(dnnl_eltwise_forward_desc_init(&op, dnnl_forward_inference, function, &one, 0, 0));
  data[0][0] = x;
  run(plan(&op, NULL, NULL), kUnary);
  return data[1][0];
}

static void log_of_one(void) { printf("%g, for 0\n", elementwise(dnnl_eltwise_log, 1)); }

static void softplus_far_below_zero(void) {
  float largest = 0;
  for (int step = 0; step < 200; ++step)
    largest = fmaxf(largest, elementwise(dnnl_eltwise_soft_relu, -70 - step * 0.05F));
  printf("up to %g, for less than 1e-30\n", largest);
}

static void maximum_of_minus_infinity(void) {
  const dnnl_memory_desc_t x = tensor(DIMS(2), dnnl_a), y = tensor(DIMS(1), dnnl_a);
  dnnl_reduction_desc_t op;
  CHECK(dnnl_reduction_desc_init(&op, dnnl_reduction_max, &x, &y, 0, 0));
  data[0][0] = data[0][1] = -INFINITY;
  run(plan(&op, NULL, NULL), kUnary);
  printf("%g, for -inf\n", data[1][0]);
}

static void inner_product_no_features(void) {
  const dnnl_memory_desc_t x = tensor(DIMS(1, 1), dnnl_ab), w = tensor(DIMS(0, 1), dnnl_ab);
  const dnnl_memory_desc_t y = tensor(DIMS(1, 0), dnnl_ab);
  dnnl_inner_product_desc_t op;
  CHECK(dnnl_inner_product_forward_desc_init(&op, dnnl_forward_inference, &x, &w, NULL, &y));
  puts("not seen");
}

/* The rest need AVX-512. */

/* Leaves the gradient in data[2], for an input and an upstream gradient of 1 throughout. */
static void lrn_gradient(dnnl_dim_t channels, dnnl_dim_t size) {
  const dnnl_memory_desc_t x = tensor(DIMS(1, channels, 2, 1), dnnl_nhwc);
  dnnl_lrn_desc_t op;
  CHECK(dnnl_lrn_forward_desc_init(&op, dnnl_forward_training, dnnl_lrn_across_channels, &x, size, 1, 0.75F, 1));
  dnnl_primitive_desc_t forward = plan(&op, NULL, NULL);
  for (int i = 0; i < 2 * channels; ++i) data[0][i] = 1;
  run(forward, (int[]){DNNL_ARG_SRC, DNNL_ARG_WORKSPACE, DNNL_ARG_DST, 0});
  for (int i = 0; i < 2 * channels; ++i) data[3][i] = 1;
  CHECK(dnnl_lrn_backward_desc_init(&op, dnnl_lrn_across_channels, &x, &x, size, 1, 0.75F, 1));
  run(plan(&op, NULL, forward), (int[]){DNNL_ARG_SRC, DNNL_ARG_WORKSPACE, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST, 0});
}

static void lrn_of_size_1(void) {
  lrn_gradient(1, 1);
  puts("not seen");
}

static void lrn_channels_last_gradient(void) {
  lrn_gradient(17, 7);
  /* In the middle, every window in reach has a mean square of 1. */
  printf("%g, for %g\n", data[2][8], pow(2, -0.75) - 1.5 * pow(2, -1.75));
}

static dnnl_memory_desc_t in_bf16(dnnl_memory_desc_t desc) {
  desc.data_type = dnnl_bf16;
  return desc;
}

enum { kOneInBf16 = 0x3F80 };

static void max_pool_window_of_256(void) {
  const dnnl_memory_desc_t x = in_bf16(tensor(DIMS(1, 16, 256), dnnl_nCw16c));
  const dnnl_memory_desc_t y = in_bf16(tensor(DIMS(1, 16, 1), dnnl_nCw16c));
  const dnnl_dims_t window = {256}, none = {0};
  const uint16_t one = kOneInBf16;
  dnnl_pooling_desc_t op;
  CHECK(
      dnnl_pooling_forward_desc_init(&op, dnnl_forward_training, dnnl_pooling_max, &x, &y, window, window, none, none));
  dnnl_primitive_desc_t forward = plan(&op, NULL, NULL);
  memcpy((char*)data[0] + 238 * 16 * sizeof one, &one, sizeof one);
  run(forward, (int[]){DNNL_ARG_SRC, DNNL_ARG_WORKSPACE, DNNL_ARG_DST, 0});
  CHECK(dnnl_pooling_backward_desc_init(&op, dnnl_pooling_max, &x, &y, window, window, none, none));
  /* The output, which is 1, serves as its own gradient. */
  run(plan(&op, NULL, forward), (int[]){DNNL_ARG_DIFF_SRC, DNNL_ARG_WORKSPACE, DNNL_ARG_DIFF_DST, 0});
  uint16_t gradient;
  memcpy(&gradient, (char*)data[0] + 238 * 16 * sizeof one, sizeof one);
  printf("the maximum's gradient has the bits %#x, for %#x\n", gradient, one);
}

static void conv_reads_past_its_input(void) {
  const dnnl_memory_desc_t x = in_bf16(tensor(DIMS(1, 1, 1), dnnl_nwc));
  const dnnl_memory_desc_t w = in_bf16(tensor(DIMS(1, 1, 1), dnnl_format_tag_any));
  const dnnl_dims_t two = {2}, none = {0};
  dnnl_convolution_desc_t forward, backward;
  CHECK(dnnl_convolution_forward_desc_init(&forward, dnnl_forward, dnnl_convolution_direct, &x, &w, NULL, &x, two, none,
                                           none));
  CHECK(dnnl_convolution_backward_weights_desc_init(&backward, dnnl_convolution_direct, &x, &w, NULL, &x, two, none,
                                                    none));
  uint16_t number = kOneInBf16;
  /* NaN follows the one element of the input. */
  memset(data[0], 0xFF, sizeof data[0]);
  for (int i = 0; i < 2; ++i) memcpy(data[i], &number, sizeof number);
  run(plan(&backward, NULL, plan(&forward, NULL, NULL)),
      (int[]){DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS, 0});
  memcpy(&number, data[2], sizeof number);
  printf("the weight's gradient has the bits %#x, for %#x\n", number, kOneInBf16);
}

static void integer_sum_past_f32(void) {
  enum { kDepth = 1297 };
  dnnl_memory_desc_t a = tensor(DIMS(2, kDepth), dnnl_ab), b = tensor(DIMS(kDepth, 8), dnnl_ab);
  dnnl_memory_desc_t c = tensor(DIMS(2, 8), dnnl_ab);
  a.data_type = b.data_type = dnnl_s8;
  c.data_type = dnnl_s32;
  dnnl_matmul_desc_t matmul;
  CHECK(dnnl_matmul_desc_init(&matmul, &a, &b, NULL, &c));
  for (int i = 0; i < 2; ++i) memset(data[i], 127, sizeof data[i]);
  run(plan(&matmul, NULL, NULL), (int[]){DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, 0});
  int32_t sum;
  memcpy(&sum, data[2], sizeof sum);
  printf("%d for %d\n", sum, 127 * 127 * kDepth);
}

static void confirm(const char* name, void (*show)(void)) {
  printf("%s: ", name);
  fflush(stdout);
  if (fork() == 0) {
    CHECK(dnnl_engine_create(&engine, dnnl_cpu, 0));
    show();
    exit(0);
  }
  int status;
  wait(&status);
  if (WIFSIGNALED(status)) puts(strsignal(WTERMSIG(status)));
}
#define CONFIRM(show) confirm(#show, show)

int main(void) {
  printf("oneDNN %d.%d.%d\n", dnnl_version()->major, dnnl_version()->minor, dnnl_version()->patch);
  CONFIRM(scratchpad_overrun);
  CONFIRM(matmul_no_columns);
  CONFIRM(matmul_empty_batch);
  CONFIRM(empty_reorder);
  CONFIRM(empty_blocked_cat);
  CONFIRM(log_of_one);
  CONFIRM(softplus_far_below_zero);
  CONFIRM(maximum_of_minus_infinity);
  CONFIRM(inner_product_no_features);
  CONFIRM(lrn_of_size_1);
  CONFIRM(lrn_channels_last_gradient);
  CONFIRM(max_pool_window_of_256);
  CONFIRM(conv_reads_past_its_input);
  CONFIRM(integer_sum_past_f32);
  return 0;
}
