// What a screen promises, element by element, on random cases of every op that has one.
#include <nlohmann/json.hpp>
#include <set>

#include "harness/cases/case.hpp"
#include "harness/compare/screened_check.hpp"
#include "harness/fuzz/random_case.hpp"
#include "tests/support/catch.hpp"

namespace opdiff {
namespace {

std::vector<std::vector<Num>> reference_of(const Output& output) {
  std::vector<Expected> expected;
  Slice slice(output.shape, expected, nullptr);
  for (const Dims& start : Indices(output.grid())) output.slicing.compute(start, slice);
  std::vector<std::vector<Num>> answers(element_count(output.shape));
  for (const auto& [position, number] : expected) answers[position].push_back(number);
  return answers;
}

// Empty if the estimate keeps the promise.
std::string broken_promise(double value, double bound, const std::vector<Num>& answers, bool tight) {
  if (answers.size() != 1 || !answers[0].is_finite()) return "the reference has no one finite answer";
  const Num& right = answers[0];
  const bool is_right = std::abs(value - right.value) <= 1e-3 * right.bound && bound <= right.bound * (1 + 1e-3);
  if (is_right && (!tight || bound == 0 || bound >= right.bound * (1 - 1e-3))) return "";
  return fmt::format("{} +/- {} for {} +/- {}", value, bound, right.value, right.bound);
}

struct Count {
  std::int64_t known = 0;
  std::int64_t all = 0;
};

void check_screen(const Output& output, const Screen& screen, Count& count) {
  const auto answers = reference_of(output);
  std::vector<int> covered(answers.size());
  for (std::int64_t number = 0; number < screen.tiles; ++number) {
    const Estimates estimates = screen.estimate(number);
    for (std::int64_t slot = 0; slot < estimates.tile.size(); ++slot, ++count.all) {
      const std::int64_t position = estimates.tile.position(slot);
      ++covered.at(position);
      if (!std::isfinite(estimates.values[slot])) continue;
      ++count.known;
      const std::string broken =
          broken_promise(estimates.values[slot], estimates.bounds[slot], answers[position], screen.tight);
      if (!broken.empty()) FAIL(output.name << " at " << position << ": " << broken);
    }
  }
  REQUIRE(std::ranges::count(covered, 1) == std::ssize(covered));
}

void check_case(const Json& json, Allowances allowed, Count& count) {
  INFO(json.dump() << " with the allowances " << allowed);
  const auto test = build_case(json, "");
  for (const Output& output : test->problem.outputs) {
    const Arithmetic arithmetic = test->problem.arithmetic(output, allowed);
    const ArithmeticScope scope(arithmetic);
    if (const Screen screen = screen_for(output, arithmetic); screen.tiles > 0) check_screen(output, screen, count);
  }
}

TEST_CASE("a screen gives the reference's values, and never more than its bounds") {
  const char* more = std::getenv("OPDIFF_SCREEN_CASES");
  const std::int64_t cases = more == nullptr ? 40 : std::atoi(more);
  std::set<std::string> screened;
  for (const Op* op : all_ops()) {
    Count count;
    for (std::int64_t number = 0; op->draw != nullptr && number < (count.all > 0 ? cases : 20); ++number) {
      const Json json = random_case(*op, number, {.dtypes = {DType::f32, DType::f16, DType::bf16}});
      check_case(json, std::array<Allowances, 3>{kTf32 | kHalfIntermediates, kHalfOperands, 0}[number % 3], count);
    }
    if (2 * count.known > count.all) screened.insert(op->name);
  }
  for (const char* op : {"add", "batch_norm", "col2im", "conv", "conv_transpose", "cross_entropy", "embedding", "gelu",
                         "group_norm", "im2col", "layer_norm", "linear", "local_response_norm", "matmul",
                         "paged_attention", "scaled_dot_product_attention", "softmax", "varlen_attention"}) {
    INFO(op);
    CHECK(screened.contains(op));
  }
}

TEST_CASE("a screen's tiles and panels join up") {
  for (const char* text :
       {R"({"op": "matmul", "inputs": {"input": [2, 1, 3, 300], "other": [2, 300, 270]}})",
        R"({"op": "linear", "inputs": {"input": [270, 5], "weight": [259, 5], "bias": [259]}})",
        R"({"op": "conv", "inputs": {"input": [2, 62, 19, 17], "weight": [4, 31, 3, 3], "bias": [4]},
               "attrs": {"groups": 2, "padding": 1}})",
        R"({"op": "conv_transpose", "inputs": {"input": [1, 260, 5], "weight": [260, 3, 2], "bias": [3]},
               "attrs": {"stride": 3}})",
        R"({"op": "im2col", "inputs": {"input": [1, 2, 70, 60]}, "attrs": {"kernel_size": 3, "padding": 1}})",
        R"({"op": "mul", "inputs": {"input": [33, 1, 7], "other": [33, 90, 7]}})",
        R"({"op": "batch_norm", "inputs": {"input": [3, 13, 300], "weight": [13], "bias": [13]},
               "attrs": {"training": true}})",
        R"({"op": "scaled_dot_product_attention", "attrs": {"is_causal": true, "enable_gqa": true},
               "inputs": {"query": [2, 4, 70, 8], "key": [2, 2, 90, 8], "value": [2, 2, 90, 5]}})",
        R"({"op": "scaled_dot_product_attention", "attrs": {"bottom_right": true, "window_left": 9, "softcap": 2},
               "inputs": {"query": [140, 4], "key": [150, 4], "value": [150, 3]}})",
        R"({"op": "varlen_attention", "attrs": {"is_causal": true, "window_left": 20},
               "inputs": {"query": [80, 4, 4], "key": [90, 2, 4], "value": [90, 2, 3],
                          "cu_seqlens_q": {"values": [0, 3, 3, 75, 80]},
                          "cu_seqlens_k": {"values": [0, 0, 6, 87, 90]}}})",
        R"({"op": "local_response_norm", "inputs": {"input": [2, 7, 300]}, "attrs": {"size": 4, "alpha": 1}})"}) {
    Json json = Json::parse(text);
    json["name"] = "";
    json["backward"] = true;
    Count count;
    check_case(json, 0, count);
    INFO(text);
    CHECK(count.known > 0);
    CHECK(count.known == count.all);
  }
}

TEST_CASE("attention's screen knows that TF32 loses a large score of one feature") {
  const Json large = Json::parse(R"({"shape": [3, 1], "fill": {"kind": "normal", "mean": 700}})");
  Json json = Json::parse(R"({"name": "", "op": "scaled_dot_product_attention", "inputs": {"value": [3, 2]}})");
  json["inputs"].update({{"query", large}, {"key", large}});
  Count count;
  check_case(json, kTf32, count);
  CHECK((count.all == 6 && count.known == 0));
}

TEST_CASE("no screen runs under rules that it does not know") {
  const Json json = Json::parse(R"({"name": "", "op": "exp", "dtype": "f16", "inputs": {"input": [9]}})");
  const auto test = build_case(json, "");
  const Output& output = test->problem.outputs.at(0);
  CHECK(screen_for(output, Arithmetic::of(DType::f16, kHalfIntermediates)).tiles == 1);
  CHECK(screen_for(output, Arithmetic::of(DType::f16, 0, true)).tiles == 0);
  for (const Allowances allowed : {kHalfArithmetic, kHalfAccumulate, kTransform, kFastMath}) {
    CHECK(screen_for(output, Arithmetic::of(DType::f16, allowed)).tiles == 0);
  }
}

}  // namespace
}  // namespace opdiff
