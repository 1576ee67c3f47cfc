// The ops whose kernels cuDNN compiles at run time: products, layer and RMS norms, and attention. The tests are hidden,
// so that they run only by their tag, in a process of their own.
#include <dlfcn.h>
#include <fmt/core.h>

#include "ops/cudnn/installation.hpp"
#include "tests/cudnn/expect.hpp"
#include "tests/cudnn/shipped.hpp"

namespace opdiff::cudnn::test {
namespace {

/// cuDNN offers these engines only if it can load a driver's library. The toolkit's stub will do.
struct WithDriver {
  WithDriver() { REQUIRE(dlopen(OPDIFF_DRIVER, RTLD_NOW) != nullptr); }
};

Case product_of(const Sizes& input, const Sizes& other, const Sizes& output) {
  return {
      .op = "matmul", .inputs = {{"input", {input}}, {"other", {other}}, {"grad_output", {output}}}, .dtype = kBF16};
}

Case row_norm(const char* op) {
  return {.op = op,
          .inputs = {{"input", {{3, 5, 40}}}, {"weight", {{40}}}, {"grad_output", {{3, 5, 40}}}},
          .numbers = {{"normalized_shape", {40}}, {"eps", {1e-5}}},
          .dtype = kBF16};
}

Case attention_of(const Sizes& query, const Sizes& key) {
  return {.op = "scaled_dot_product_attention",
          .inputs = {{"query", {query}}, {"key", {key}}, {"value", {key}}, {"grad_output", {query}}},
          .numbers = {{"is_causal", {0}}, {"enable_gqa", {1}}},
          .dtype = kBF16};
}

Case plain_attention() { return attention_of({2, 4, 128, 64}, {2, 4, 200, 64}); }

std::string results_of(const Case& asked) {
  std::string results;
  for (const std::string& name : accepted(asked).algorithms) results += name.substr(0, name.find(':')) + ";";
  return results;
}

}  // namespace

// The process that installation_test.cpp starts. cuDNN remembers the first card that it is told of, so it needs its
// own.
TEST_CASE_METHOD(WithDriver, "compiling", "[.]") {
  CHECK_NOTHROW(check_compiler(described_gpu(75)));
  const Answer answer = query(plain_attention());
  fmt::print("{}: {}\n", answer.status == OPDIFF_FAILED ? "an error" : "no error", answer.message);
}

TEST_CASE_METHOD(WithDriver, "a product and each of its gradients get an engine", "[.compiled]") {
  CHECK(results_of(product_of({3, 64, 32}, {3, 32, 40}, {3, 64, 40})) == "output;grad_input;grad_other;");
  accepted(product_of({2, 3, 7, 33}, {33, 5}, {2, 3, 7, 5}));
  accepted(in(kF16, product_of({32}, {32}, {})));
  const Case linear{
      .op = "linear",
      .inputs = {{"input", {{8, 32}}}, {"weight", {{16, 32}}}, {"bias", {{16}}}, {"grad_output", {{8, 16}}}},
      .dtype = kF16};
  CHECK(results_of(linear) == "output;grad_input;grad_weight;grad_bias;");
}

TEST_CASE_METHOD(WithDriver, "an f32 product needs TF32, and other products are declined", "[.compiled]") {
  Case single = in(kF32, product_of({64, 32}, {32, 40}, {64, 40}));
  declined(single, "a shortcut that the case does not allow");
  single.allowed = OPDIFF_ALLOW_TF32;
  CHECK(accepted(single).declared == OPDIFF_ALLOW_TF32);
  declined(in(kF64, single), "f64");
  declined(product_of({2, 1, 8, 8}, {1, 3, 8, 8}, {2, 3, 8, 8}), "a whole batch or none");
  declined(product_of({8, 0}, {0, 8}, {8, 8}), "empty");
  refused(product_of({8, 4}, {5, 8}, {8, 8}), OPDIFF_INVALID, "inner sizes");
}

TEST_CASE_METHOD(WithDriver, "the layer and RMS norms get engines, with f32 parameters too", "[.compiled]") {
  for (const char* op : {"layer_norm", "rms_norm"}) {
    CHECK(results_of(in(kF32, row_norm(op))) == "output;gradients;");
    Case mixed = with_input(row_norm(op), "weight", {.shape = {40}, .dtype = kF32});
    mixed.features = "mixed_dtypes";
    CHECK(accepted(mixed).declared == 0);
    CHECK(
        results_of(with_input(row_norm(op), "input", {{3, 5, 40}, {400, 80, 1}})).starts_with("cudnnTransformTensor"));
    refused(with_input(row_norm(op), "weight", {.shape = {40}, .dtype = kF16}), OPDIFF_INVALID, "the input's dtype");
    Case bare = row_norm(op);
    bare.inputs.erase("weight");
    declined(bare, "need a weight");
  }
}

TEST_CASE_METHOD(WithDriver, "each form of attention matches cuDNN's patterns, forward and backward", "[.compiled]") {
  const Case causal = with(plain_attention(), "is_causal", {1});
  const Case cases[] = {plain_attention(),
                        in(kF16, causal),
                        with(causal, "bottom_right", {1}),
                        with(with(causal, "window_left", {30}), "bottom_right", {1}),
                        with(with(plain_attention(), "window_left", {30}), "window_right", {5}),
                        with(plain_attention(), "return_lse", {1}),
                        with_input(plain_attention(), "attn_mask", {.shape = {128, 200}, .wants_grad = false}),
                        with_input(plain_attention(), "query", {{2, 4, 128, 64}, {32768, 64, 256, 1}}),
                        with(attention_of({4, 77, 8}, {4, 77, 8}), "is_causal", {1})};
  for (const Case& asked : cases) {
    INFO("case " << &asked - cases);
    const Answer answer = accepted(asked);
    CHECK(answer.algorithms.size() == 2);
    CHECK(answer.declared == OPDIFF_ALLOW_HALF_OPERANDS);
  }
  CHECK(accepted(attention_of({2, 8, 1, 128}, {2, 2, 513, 128})).declared ==
        (OPDIFF_ALLOW_HALF_OPERANDS | OPDIFF_ALLOW_HALF_INTERMEDIATES));
}

TEST_CASE_METHOD(WithDriver, "attention declines what it would not compute as the case means it", "[.compiled]") {
  const Case usual = plain_attention();
  declined(with(usual, "softcap", {30}), "soft cap");
  declined(in(kF32, usual), "f16 and bf16");
  declined(attention_of({2, 4, 9, 20}, {2, 4, 9, 20}), "divide by 8");
  declined(attention_of({2, 4, 9, 8}, {1, 4, 9, 8}), "broadcasts");
  declined(with(attention_of({1, 1, 20, 8}, {1, 1, 9, 8}), "window_left", {2}), "no more queries than keys");
  declined(with_input(usual, "key", {{2, 4, 200, 64}, {}, 2}), "aligned");
  declined(with_input(usual, "key", {{2, 4, 200, 64}, common::transposed({2, 4, 200, 64})}), "side by side");
  declined(with_input(usual, "attn_mask", {.shape = {128, 200}, .dtype = plugin::kBool}), "bool");
  declined(with_input(usual, "attn_mask", {{128, 200}}), "gradient of a mask");
  refused(with(usual, "window_left", {-1}), OPDIFF_INVALID, "negative");
}

TEST_CASE_METHOD(WithDriver, "a sample of the shipped cases of these ops is planned or declined", "[.compiled]") {
  std::map<std::string, int> planned;
  for (const Shipped& test : shipped_compiled_cases(29)) {
    INFO(test.name << ": " << test.answer.message);
    const opdiff_status expected = test.must_be_rejected ? OPDIFF_INVALID : OPDIFF_OK;
    CHECK((test.answer.status == expected || test.answer.status == OPDIFF_UNSUPPORTED));
    if (test.answer.status == OPDIFF_OK) ++planned[test.op];
  }
  CHECK(planned.size() == 5);
}

// It prints the figures of docs/backends.md.
TEST_CASE_METHOD(WithDriver, "coverage of the compiled ops", "[.]") {
  std::map<std::string, std::pair<int, int>> counts;
  for (const Shipped& test : shipped_compiled_cases(1)) {
    INFO(test.name << ": " << test.answer.message);
    const opdiff_status expected = test.must_be_rejected ? OPDIFF_INVALID : OPDIFF_OK;
    CHECK((test.answer.status == expected || test.answer.status == OPDIFF_UNSUPPORTED));
    if (test.must_be_rejected) continue;
    ++counts[test.op].first;
    counts[test.op].second += test.answer.status == OPDIFF_OK ? 1 : 0;
  }
  fmt::print("| op | valid cases | planned |\n");
  for (const auto& [op, count] : counts) fmt::print("| `{}` | {} | {} |\n", op, count.first, count.second);
}

}  // namespace opdiff::cudnn::test
