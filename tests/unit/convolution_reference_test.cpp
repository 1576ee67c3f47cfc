// im2col, col2im, the convolutions and matmul, on cases small enough to work out from their formulas.
#include "tests/support/catch.hpp"
#include "tests/unit/reference_problem.hpp"

namespace opdiff::testing {
namespace {

using Values = std::vector<double>;
using Catch::Matchers::StartsWith;

TEST_CASE("im2col lists channels, then taps, with zeros for padding", "[reference]") {
  const ReferenceProblem rows("im2col", {{"input", {1, 2, 3}, {1, 2, 3, 4, 5, 6}}},
                              {{"kernel_size", 2}, {"padding", 1}, {"stride", 2}});
  CHECK(rows.output("output").shape == Dims{1, 4, 2});
  CHECK(rows.values("output") == Values{0, 2, 1, 3, 0, 5, 4, 6});

  const ReferenceProblem plane("im2col", {{"input", {1, 1, 2, 3}, {1, 2, 3, 4, 5, 6}}}, {{"kernel_size", Dims{2}}});
  CHECK(plane.values("output") == Values{1, 2, 2, 3, 4, 5, 5, 6});
}

TEST_CASE("col2im adds the taps that overlap", "[reference]") {
  const ReferenceProblem problem("col2im", {{"input", {1, 2, 3}, {1, 2, 3, 10, 20, 30}}},
                                 {{"output_size", Dims{5}}, {"kernel_size", 2}, {"dilation", 2}});
  CHECK(problem.values("output") == Values{1, 2, 13, 20, 30});
}

TEST_CASE("conv correlates within each group, and does not flip its kernel", "[reference]") {
  const ReferenceProblem problem("conv",
                                 {{"input", {1, 2, 3}, {1, 2, 3, 4, 5, 6}},
                                  {"weight", {2, 1, 2}, {1, 10, -1, 1}},
                                  {"bias", {2}, {100, 0}},
                                  {"grad_output", {1, 2, 2}, {1, 2, 3, 4}}},
                                 {{"groups", 2}});
  CHECK(problem.values("output") == Values{121, 132, 1, 1});
  CHECK(problem.values("grad_input") == Values{1, 12, 20, -3, -1, 4});
  CHECK(problem.values("grad_weight") == Values{5, 8, 32, 39});
  CHECK(problem.values("grad_bias") == Values{3, 7});
  CHECK(problem.candidates("output")[0][0].bound == 0);
}

TEST_CASE("conv_transpose stamps its kernel, and pads its output at the far end", "[reference]") {
  const ReferenceProblem problem("conv_transpose", {{"input", {1, 1, 2}, {1, 10}}, {"weight", {1, 1, 3}, {1, 2, 3}}},
                                 {{"stride", 2}, {"padding", 1}, {"output_padding", 1}});
  CHECK(problem.values("output") == Values{2, 13, 20, 30});
}

TEST_CASE("an infinite weight over padding is not judged", "[reference]") {
  const ReferenceProblem problem("conv", {{"input", {1, 1, 2}, {1, 2}}, {"weight", {1, 1, 3}, {INFINITY, 1, 1}}},
                                 {{"padding", 1}});
  CHECK(problem.candidates("output")[0][0].is_undecidable());
  CHECK(problem.values("output")[1] == INFINITY);
}

TEST_CASE("a convolution's refusals quote the value at fault", "[reference]") {
  const auto define = [](const char* op, const Attrs& attrs) {
    const ReferenceProblem problem(op, {{"input", {1, 4, 5}}, {"weight", {4, 4, 3}}}, attrs);
  };
  CHECK_THROWS_WITH(define("conv", {{"groups", 3}}), StartsWith("\"groups\" is 3"));
  CHECK_THROWS_WITH(define("conv", {{"groups", 2}}), StartsWith("\"input\" has 4 channels"));
  CHECK_THROWS_WITH(define("conv", {{"dilation", 3}}), StartsWith("the kernel [3] with dilation [3] does not fit"));
  CHECK_THROWS_WITH(define("conv_transpose", {{"output_padding", 1}}), StartsWith("\"output_padding\" is 1"));
  CHECK_THROWS_WITH(define("conv_transpose", {{"padding", 4}}), StartsWith("\"padding\" is 4"));
  CHECK_THROWS_AS(define("conv", {{"padding", std::int64_t{1} << 62}}), Invalid);
  CHECK_THROWS_AS(define("conv_transpose", {{"stride", std::int64_t{1} << 62}}), Invalid);
}

TEST_CASE("matmul broadcasts batches, and a gradient adds up over them", "[reference]") {
  const ReferenceProblem problem(
      "matmul", {{"input", {2, 1, 2}, {1, 2, 3, 4}}, {"other", {2}, {10, 1}}, {"grad_output", {2, 1}, {1, 100}}});
  CHECK(problem.output("output").shape == Dims{2, 1});
  CHECK(problem.values("output") == Values{12, 34});
  CHECK(problem.values("grad_input") == Values{10, 1, 1000, 100});
  CHECK(problem.values("grad_other") == Values{301, 402});
}

}  // namespace
}  // namespace opdiff::testing
