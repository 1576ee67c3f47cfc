// The unary, binary and reduction ops, on edge cases that can be worked out from their formulas.
#include "tests/support/catch.hpp"
#include "tests/unit/reference_problem.hpp"

namespace opdiff::testing {
namespace {

using Values = std::vector<double>;
constexpr double kInf = HUGE_VAL;
constexpr double kNan = NAN;

ReferenceProblem::Input line(std::string name, Values values) {
  return {std::move(name), {std::ssize(values)}, std::move(values)};
}

ReferenceProblem::Input ones_upstream(const Dims& shape) {
  return {"grad_output", shape, Values(element_count(shape), 1)};
}

ReferenceProblem unary(std::string_view op, const Values& x, Attrs attrs = {}, DType dtype = DType::f64) {
  return {op, {line("input", x), ones_upstream({std::ssize(x)})}, std::move(attrs), dtype};
}

ReferenceProblem reduced(std::string_view op, const Values& x, Attrs attrs = {}, DType dtype = DType::f64) {
  attrs["dim"] = 0;
  return {op, {line("input", x), ones_upstream({})}, std::move(attrs), dtype};
}

Num first(const ReferenceProblem& problem, std::string_view output) { return problem.candidates(output)[0][0]; }

TEST_CASE("a corner has no slope, and NaN passes the gradient on", "[reference]") {
  CHECK(unary("relu", {-1, 0, 1, kNan}).values("grad_input") == Values{0, 0, 1, 1});
  CHECK(unary("hardtanh", {-1, 0, 1, kNan}).values("grad_input") == Values{0, 1, 0, 1});
  CHECK(unary("elu", {-kInf, 0, 1, kNan}, {{"alpha", 2.0}}).values("grad_input") == Values{0, 2, 1, 1});
  CHECK(first(unary("relu", {kNan}), "output").is_nan());
  CHECK(unary("sqrt", {0, 4}).values("grad_input") == Values{kInf, 0.25});
}

TEST_CASE("inputs whose exp overflows are still checked", "[reference]") {
  CHECK(first(unary("sigmoid", {-200}, {}, DType::f32), "output").bound < 1e-36);
  CHECK(unary("softplus", {200}, {}, DType::f32).values("output") == Values{200});
  const Num masked = first(reduced("logsumexp", {500, -0x1.fffffep127}, {}, DType::f32), "output");
  CHECK(masked.value == 500);
  CHECK(masked.bound < 7 * 0x1p-24 * 500);  // 4u for subtracting the maximum, and 2u for adding it back.
}

TEST_CASE("gelu's two forms differ by far more than their bounds", "[reference]") {
  const Num by_erf = first(unary("gelu", {1}, {}, DType::f32), "output");
  const Num by_tanh = first(unary("gelu", {1}, {{"approximate", "tanh"}}, DType::f32), "output");
  CHECK(std::abs(by_erf.value - 0.841344746) < 1e-9);  // The normal distribution function at 1.
  CHECK(by_erf.value - by_tanh.value > 50 * (by_erf.bound + by_tanh.bound));
}

TEST_CASE("cast truncates to integers, and takes any name of a dtype", "[reference]") {
  const auto cast = [](const Values& x, const char* dtype) {
    return ReferenceProblem("cast", {line("input", x)}, {{"dtype", dtype}});
  };
  CHECK(cast({-1.9, 1.9}, "i32").values("output") == Values{-1, 1});
  CHECK(cast({0, 0.1, kNan}, "bool").values("output") == Values{0, 1, 1});
  CHECK(first(cast({0x1p31}, "i32"), "output").is_undecidable());
  CHECK(cast({1}, "Half").output("output").dtype == DType::f16);
  CHECK_THROWS_AS(cast({1}, "f17"), Invalid);
}

TEST_CASE("a broadcast operand's gradient is summed, and equal operands share a maximum's", "[reference]") {
  const ReferenceProblem maximum("maximum",
                                 {{"input", {2, 1}, {1, 2}}, line("other", {0, 2, 3}), ones_upstream({2, 3})});
  CHECK(maximum.values("output") == Values{1, 2, 3, 2, 2, 3});
  CHECK(maximum.values("grad_input") == Values{1, 1.5});
  CHECK(maximum.values("grad_other") == Values{0, 1.5, 2});
}

TEST_CASE("pow has gradients at a base that is zero or negative", "[reference]") {
  const ReferenceProblem pow("pow", {line("input", {-2, 0, 0}), line("exponent", {3, 0, 2}), ones_upstream({3})});
  CHECK(pow.values("output") == Values{-8, 1, 0});
  CHECK(pow.values("grad_input") == Values{12, 0, 0});
  CHECK(pow.values("grad_exponent")[1] == 0);
}

TEST_CASE("div rounds down or toward zero, and a whole quotient is on no edge", "[reference]") {
  const auto divide = [](const char* mode) {
    return ReferenceProblem("div", {line("input", {-7, 6}), line("other", {2, 3})}, {{"rounding_mode", mode}});
  };
  CHECK(divide("floor").values("output") == Values{-4, 2});
  CHECK(divide("trunc").values("output") == Values{-3, 2});
}

TEST_CASE("dim is a list of axes in any order, and keepdim keeps them", "[reference]") {
  const ReferenceProblem::Input cube{"input", {2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}};
  const ReferenceProblem sum("sum", {cube}, {{"dim", Dims{-1, 0}}, {"keepdim", true}});
  CHECK(sum.output("output").shape == Dims{1, 2, 1});
  CHECK(sum.values("output") == Values{14, 22});
  CHECK(ReferenceProblem("argmax", {cube}).values("output") == Values{7});
  CHECK(unary("cumsum", {1, 2, 4}, {{"dim", 0}}).values("grad_input") == Values{3, 2, 1});
}

TEST_CASE("var's bound at a large offset is far below the error of E[x^2] - E[x]^2", "[reference]") {
  const Num variance = first(reduced("var", {999, 1000, 1001}, {}, DType::f32), "output");
  CHECK(variance.value == 1);
  CHECK(variance.bound < ulp(DType::f32, 1e6) / 50);
  CHECK(reduced("var", {1, 3}, {{"correction", 0.0}}).values("output") == Values{1});
  CHECK(first(reduced("var", {1}), "output").is_nan());
}

TEST_CASE("reductions of ties, NaN and nothing", "[reference]") {
  CHECK(reduced("amax", {3, 1, 3}).values("grad_input") == Values{0.5, 0, 0.5});
  CHECK(ReferenceProblem("argmax", {line("input", {kInf, kNan})}).values("output") == Values{1});
  CHECK(reduced("sum", {}).values("output") == Values{0});
  CHECK(reduced("logsumexp", {}).values("output") == Values{-kInf});
  CHECK(first(reduced("mean", {}), "output").is_nan());
  CHECK_THROWS_AS(reduced("amax", {}), Invalid);
}

}  // namespace
}  // namespace opdiff::testing
