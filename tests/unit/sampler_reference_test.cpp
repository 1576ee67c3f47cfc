// The grids, the samplers and LRN, on cases small enough to work out from their formulas.
#include "tests/support/catch.hpp"
#include "tests/unit/reference_problem.hpp"

namespace opdiff::testing {
namespace {

using Values = std::vector<double>;

// One point of the image (10, 20, 40), at `x`.
ReferenceProblem sample(double x, Attrs attrs) {
  return {"grid_sample",
          {{"input", {1, 1, 1, 3}, {10, 20, 40}}, {"grid", {1, 1, 1, 2}, {x, 0}}, {"grad_output", {1, 1, 1, 1}, {1}}},
          std::move(attrs)};
}

Values sorted_candidates(const ReferenceProblem& problem, std::string_view output) {
  const auto elements = problem.candidates(output);
  Values values;
  for (const Num& candidate : elements[0]) values.push_back(candidate.value);
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

TEST_CASE("affine_grid lists x before y, at the centres of pixels or from corner to corner", "[reference]") {
  const auto grid = [](bool align) {
    return ReferenceProblem("affine_grid", {{"theta", {1, 2, 3}, {2, 0, 1, 0, 1, 5}}},
                            {{"size", Dims{1, 1, 1, 2}}, {"align_corners", align}})
        .values("output");
  };
  CHECK(grid(true) == Values{-1, 5, 3, 5});
  CHECK(grid(false) == Values{0, 5, 2, 5});
}

TEST_CASE("grid_sample pads with zeros, the border or a reflection", "[reference]") {
  const auto at = [](double x, const char* padding, bool align) {
    return sample(x, {{"padding_mode", padding}, {"align_corners", align}}).values("output")[0];
  };
  CHECK(at(0.5, "zeros", true) == 30);
  CHECK(at(0.5, "zeros", false) == 35);
  CHECK(at(1.25, "zeros", true) == 30);
  CHECK(at(1.25, "border", true) == 40);
  CHECK(at(1.25, "reflection", true) == 35);
  CHECK(at(-4.5, "reflection", true) == 15);
  CHECK(at(1.5, "reflection", false) == 35);
}

TEST_CASE("either side of an edge is right, and elsewhere only one answer is", "[reference]") {
  const Attrs nearest{{"mode", "nearest"}, {"align_corners", true}};
  CHECK(sorted_candidates(sample(0.5, nearest), "output") == Values{20, 40});
  CHECK(sorted_candidates(sample(1.5, nearest), "output") == Values{0, 40});
  CHECK(sorted_candidates(sample(0.51, nearest), "output") == Values{40});
  CHECK(sorted_candidates(sample(0, {{"align_corners", true}}), "grad_grid") == Values{10, 20});
  CHECK(sorted_candidates(sample(0.01, {{"align_corners", true}}), "grad_grid") == Values{20});
  CHECK(sorted_candidates(sample(1, {{"align_corners", true}, {"padding_mode", "border"}}), "grad_grid") ==
        Values{0, 20});
}

TEST_CASE("a huge coordinate gives the padding, and NaN is not judged", "[reference]") {
  const Num outside = sample(1e20, {}).candidates("output")[0][0];
  CHECK((outside.value == 0 && outside.bound == 0));
  CHECK(sample(-1e20, {{"padding_mode", "border"}}).values("output") == Values{10});
  CHECK(sample(1e20, {{"padding_mode", "reflection"}}).candidates("output")[0][0].is_undecidable());
  CHECK(sample(NAN, {}).candidates("output")[0][0].is_undecidable());
}

TEST_CASE("spatial_transformer mirrors an image, with theta in either shape", "[reference]") {
  for (const Dims& shape : {Dims{1, 2, 3}, Dims{1, 6}}) {
    const ReferenceProblem problem("spatial_transformer",
                                   {{"input", {1, 1, 2, 2}, {1, 3, 5, 9}}, {"theta", shape, {-1, 0, 0, 0, 1, 0}}},
                                   {{"output_size", Dims{2, 3}}});
    CHECK(problem.values("output") == Values{3, 2, 1, 9, 7, 5});
  }
}

TEST_CASE("a sampler's slices stay small whichever axis is huge", "[reference]") {
  const std::int64_t huge = 1 << 29;
  for (const Dims& shape : {Dims{2, huge, 1, 6}, Dims{2, 1, huge, 6}, Dims{2, 1, 6, huge}}) {
    const ReferenceProblem problem("spatial_transformer", {{"input", shape}, {"theta", {2, 6}}},
                                   {{"output_size", Dims{2, 6}}});
    for (const char* name : {"output", "grad_input"}) {
      const Output& output = problem.output(name);
      CHECK(element_count(output.shape) / element_count(output.grid()) <= 6);
      CHECK(output.slicing.cost < 1e4);
    }
  }
}

TEST_CASE("a plane too large for one slice has the same gradient", "[reference]") {
  const std::int64_t width = (1 << 20) + 1;
  const ReferenceProblem problem(
      "grid_sample",
      {{"input", {1, 1, 2, width}}, {"grid", {1, 1, 1, 2}, {0, 0.5}}, {"grad_output", {1, 1, 1, 1}, {8}}},
      {{"align_corners", true}});
  CHECK(problem.candidates_at("grad_input", {0, 0, 0, width / 2})[0].value == 2);
  CHECK(problem.candidates_at("grad_input", {0, 0, 1, width / 2})[0].value == 6);
  CHECK(problem.candidates_at("grad_input", {0, 0, 1, 0})[0].value == 0);
}

TEST_CASE("an even LRN window reaches further back than forward, and divides by its whole size", "[reference]") {
  const ReferenceProblem problem("local_response_norm", {{"input", {1, 3, 1}, {1, 2, 3}}},
                                 {{"size", 2}, {"alpha", 2.0}, {"beta", 1.0}, {"k", 3.0}});
  CHECK(problem.values("output") == Values{1.0 / 4, 2.0 / 8, 3.0 / 16});
}

TEST_CASE("LRN's gradient is not judged where the order of its products decides it", "[reference]") {
  const auto neighbour = [](double x, double upstream) {
    const ReferenceProblem problem("local_response_norm",
                                   {{"input", {1, 2, 1}, {0x1p-10, x}}, {"grad_output", {1, 2, 1}, {upstream, 1}}},
                                   {{"size", 3}, {"k", 0.01}}, DType::f32);
    return problem.candidates("grad_input")[1][0];
  };
  CHECK(neighbour(0x1p-10, 1).is_finite());
  CHECK(neighbour(0x1p-10, 0x1p124).is_undecidable());
  CHECK(neighbour(0x1p-148, INFINITY).is_undecidable());
}

TEST_CASE("LRN has the same gradient by element as by row", "[reference]") {
  const auto gradient = [](std::int64_t channels) {
    const ReferenceProblem problem("local_response_norm", {{"input", {1, channels, 1}}}, {{"size", 4}, {"alpha", 1.0}});
    return problem.candidates_at("grad_input", {0, 5, 0}).at(0).value;
  };
  CHECK(gradient(std::int64_t{1} << 32) == gradient(16));
}

}  // namespace
}  // namespace opdiff::testing
