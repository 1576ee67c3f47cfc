// What is sampled of tensors far larger than this machine. No tensor is allocated.
#include "harness/compare/sample.hpp"

#include <nlohmann/json.hpp>

#include "harness/cases/case.hpp"
#include "tests/support/catch.hpp"

using namespace opdiff;

namespace {

bool is_sampled(const char* op, const char* inputs, const char* attrs, const Dims& element) {
  const Json json{{"name", ""}, {"op", op}, {"inputs", Json::parse(inputs)}, {"attrs", Json::parse(attrs)}};
  const auto test = build_case(json, "");
  const Output& output = test->problem.outputs.at(0);
  const Sample sample = choose_sample(test->problem, output, contiguous_strides(output.shape), 0, false);
  REQUIRE(sample.count < element_count(output.grid()) / 100);
  return std::ranges::binary_search(sample.chosen, ravel(element, output.grid()));
}

constexpr std::int64_t k31 = std::int64_t{1} << 31;

}  // namespace

TEST_CASE("the sample has both ends, and both sides of each boundary of the output") {
  for (const std::int64_t position : {std::int64_t{0}, k31 / 4 - 1, k31 / 2, k31 - 1, k31, 2 * k31, 3 * k31 - 1}) {
    CHECK(is_sampled("relu", R"({"input": ["3*2^31"]})", "{}", {position}));
  }
}

TEST_CASE("the sample has the slices that read each side of an input's boundary") {
  for (const std::int64_t offset : {k31 - 1, k31, 2 * k31 - 1, 2 * k31}) {
    // Only the input is large.
    CHECK(is_sampled("sum", R"({"input": [50000017, 101]})", R"({"dim": 1})", {offset / 101}));
    // The output has the axes in another order.
    const Dims at = unravel(offset, {70001, 300, 211});
    CHECK(is_sampled("permute", R"({"input": [70001, 300, 211]})", R"({"dims": [2, 0, 1]})", {at[2], at[0], at[1]}));
    // So has the input's memory.
    CHECK(is_sampled("relu", R"({"input": {"shape": [70001, 211, 300], "layout": "channels_last"}})", "{}",
                     {at[0], at[2], at[1]}));
    // One axis of the output stands for two of the input.
    CHECK(is_sampled("im2col", R"({"input": [1, 70001, 300, 211]})", R"({"kernel_size": 1, "padding": 1})",
                     {0, at[0], (at[1] + 1) * 213 + at[2] + 1}));
  }
}
