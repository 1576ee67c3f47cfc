// Softmax, the norms, linear and attention, on cases small enough to work out from their formulas.
#include "reference/common/groups.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/reference_problem.hpp"

namespace opdiff::testing {
namespace {

using Values = std::vector<double>;

const double kLog3 = std::log(3.0);
constexpr const char* kAttention = "scaled_dot_product_attention";

void check_near(const Values& got, const Values& expected) {
  REQUIRE(got.size() == expected.size());
  for (std::size_t at = 0; at < got.size(); ++at) CHECK(got[at] == Approx(expected[at]).epsilon(1e-10).margin(1e-12));
}

TEST_CASE("softmax ignores a common offset, and gives 0 for minus infinity", "[reference]") {
  const auto row = [](const char* op, const Values& input) {
    return ReferenceProblem(op, {{"input", {3}, input}}, {{"dim", 0}}).values("output");
  };
  check_near(row("softmax", {1000, 1000 + kLog3, -HUGE_VAL}), {0.25, 0.75, 0});
  CHECK(row("log_softmax", {0, 0, -HUGE_VAL})[2] == -HUGE_VAL);
  CHECK(std::isnan(row("softmax", {0, 0, HUGE_VAL})[0]));
  CHECK(std::isnan(row("softmax", {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL})[0]));
}

TEST_CASE("a score at the type's lowest number leaves the rest of its row checked", "[reference]") {
  const ReferenceProblem problem("softmax", {{"input", {3}, {1, 1, -0x1.fffffep127}}}, {{"dim", 0}}, DType::f32);
  const Num first = problem.candidates("output")[0][0];
  CHECK(first.value == 0.5);
  CHECK(first.bound < 1e-5);
}

TEST_CASE("cross_entropy's mean divides by the weights of the samples that count", "[reference]") {
  const auto loss = [](const Values& targets, Attrs attrs) {
    return ReferenceProblem(
        "cross_entropy",
        {{"input", {3, 2}, {0, kLog3, 0, kLog3, 0, kLog3}}, {"target", {3}, targets}, {"weight", {2}, {1, 3}}},
        std::move(attrs));
  };
  const double first = std::log(4.0);
  const double second = 3 * std::log(4.0 / 3);
  check_near(loss({0, -100, 1}, {}).values("output"), {(first + second) / 4});
  check_near(loss({0, 1, 0}, {{"reduction", "none"}, {"ignore_index", 0}, {"label_smoothing", 0.5}}).values("output"),
             {0, second / 2 + (first + second) / 4, 0});
  CHECK(std::isnan(loss({-100, -100, -100}, {}).values("output")[0]));
  CHECK(loss({-100, -100, -100}, {}).values("grad_input") == Values(6, 0));
  CHECK_THROWS_AS(loss({0, 2, 1}, {}), Invalid);
}

TEST_CASE("the norms add eps to the biased variance, under the root", "[reference]") {
  const auto normalized = [](const char* op, const Values& input) {
    return ReferenceProblem(op, {{"input", {2}, input}, {"weight", {2}, {5, 10}}},
                            {{"normalized_shape", Dims{2}}, {"eps", 9.0}})
        .values("output");
  };
  check_near(normalized("layer_norm", {1e6 - 4, 1e6 + 4}), {-4, 8});
  check_near(normalized("rms_norm", {4, 4}), {4, 8});
  check_near(ReferenceProblem("group_norm", {{"input", {1, 4}, {0, 8, 9, 1}}, {"bias", {4}, {0, 0, 1, 2}}},
                              {{"num_groups", 2}, {"eps", 9.0}})
                 .values("output"),
             {-0.8, 0.8, 1.8, 1.2});
}

TEST_CASE("batch_norm updates its running statistics only in training, with the unbiased variance", "[reference]") {
  const auto norm = [](const Values& input, bool training) {
    return ReferenceProblem(
        "batch_norm",
        {{"input", {std::ssize(input), 1}, input}, {"running_mean", {1}, {2}}, {"running_var", {1}, {16}}},
        {{"training", training}, {"momentum", 0.25}, {"eps", 0.0}});
  };
  check_near(norm({2, 10}, true).values("output"), {-1, 1});
  check_near(norm({2, 10}, true).values("running_mean"), {3});
  check_near(norm({2, 10}, true).values("running_var"), {20});
  check_near(norm({}, true).values("running_var"), {16});
  check_near(norm({2, 10}, false).values("output"), {0, 2});
  CHECK_THROWS_AS(norm({2}, true), Invalid);
}

TEST_CASE("a slice holds whole groups where they fit, and part of one where they do not", "[reference]") {
  CHECK(Groups{{4, 6, 10}, {1, 2, 10}}.slice_box().extent() == Dims{1, 6, 10});
  CHECK(Groups{{1 << 20, 3, 8}, {1 << 20, 1, 8}}.slice_box().extent() == Dims{1 << 20, 1, 1});
  CHECK(Groups{{1, 4, 1 << 21}, {1, 2, 1 << 21}}.slice_box().extent() == Dims{1, 1, 1});
}

TEST_CASE("linear multiplies by the transposed weight, exactly on integers", "[reference]") {
  const ReferenceProblem problem("linear",
                                 {{"input", {2}, {1, 2}}, {"weight", {2, 2}, {1, 2, 3, 4}}, {"bias", {}, {10}}});
  CHECK(problem.values("output") == Values{15, 21});
  CHECK(problem.candidates("output")[0][0].bound == 0);
}

TEST_CASE("causal attention starts at the first key, and a query that sees no key gives 0", "[reference]") {
  std::vector<ReferenceProblem::Input> inputs{
      {"query", {2, 1}, {0, 0}}, {"key", {3, 1}, {1, 2, 3}}, {"value", {3, 1}, {4, 8, 100}}};
  check_near(ReferenceProblem(kAttention, inputs, {{"is_causal", true}}).values("output"), {4, 6});
  inputs.push_back({"attn_mask", {2, 3}, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, 0, kLog3, -HUGE_VAL}});
  check_near(ReferenceProblem(kAttention, inputs).values("output"), {0, 7});
}

TEST_CASE("neighbouring query heads share a key's head", "[reference]") {
  const std::vector<ReferenceProblem::Input> inputs{
      {"query", {4, 1, 1}}, {"key", {2, 1, 1}}, {"value", {2, 1, 1}, {5, 7}}, {"grad_output", {4, 1, 1}, {1, 2, 4, 8}}};
  const ReferenceProblem grouped(kAttention, inputs, {{"enable_gqa", true}});
  check_near(grouped.values("output"), {5, 5, 7, 7});
  check_near(grouped.values("grad_value"), {3, 12});
  CHECK_THROWS_AS(ReferenceProblem(kAttention, inputs), Invalid);
}

}  // namespace
}  // namespace opdiff::testing
