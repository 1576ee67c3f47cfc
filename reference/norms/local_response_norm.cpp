// local_response_norm's arguments and outputs. Its formulas are in the header.
#include "reference/norms/local_response_norm.hpp"

namespace opdiff {
namespace {

void define_local_response_norm(Problem& problem) {
  const Tensor input = problem.input("input");
  require(input.rank() >= 3, "\"input\" has the shape {}, but needs at least 3 axes", input.shape());
  const ResponseNorm norm{input, problem.integer("size"), problem.real("alpha"), problem.real("beta"),
                          problem.real("k")};
  require(norm.size > 0, "\"size\" is {}, but must be at least 1", norm.size);
  const auto width = static_cast<double>(std::min(norm.size, input.size(1)));
  const double scale_cost = 3 * width + 30;

  const auto output = [=](const Dims& at) { return norm.output(at); };
  problem.output(input.shape(),
                 by_element(scale_cost, output).screened_by([=] { return screen_of_response(norm, scale_cost); }));

  // Neighbouring channels share their scales, so a slice takes them all unless they are very many.
  const bool whole = input.size(1) <= kLargestSlice / 8;
  const std::int64_t count = whole ? input.size(1) : 1;
  const Tensor grad = problem.upstream();
  const auto compute = [=](const Dims& start, Slice& slice) {
    norm.put_gradients(grad, start, count, [&](const Dims& at, const Num& number) { slice.put(at, number); });
  };
  problem.gradient(
      input, by_slice(whole ? std::vector{1} : std::vector<int>{}, 2 * scale_cost * (whole ? count : width), compute)
                 .screened_by([=] { return screen_of_response_gradient(norm, grad, 2 * scale_cost); }));
}

void draw_local_response_norm(Draw& draw) {
  const std::int64_t batch = draw.size_or_zero(3);
  const std::int64_t channels = draw.size_or_zero(40);
  const int axes = draw.pick({1, 2, 2, 2, 3, 4});
  draw.input("input", concat(batch, channels, draw.sizes(axes, 20 / axes - 2)));
  draw.attr("size", draw.size(17));
  if (draw.chance(0.8)) draw.attr("alpha", draw.pick({0.01, 0.5, 1.0, 3.0}));
  if (draw.chance(0.6)) draw.attr("beta", draw.pick({0.3, 0.5, 1.0, 1.7}));
  if (draw.chance(0.6)) draw.attr("k", draw.pick({0.01, 0.7, 2.0}));
}

const Registered local_response_norm(
    {.name = "local_response_norm",
     .summary = "Each value over a power of the mean square of its neighbouring channels, as in AlexNet.",
     .inputs = {input::real("input")},
     .attrs = {attr::integer("size"), attr::real("alpha").or_else(1e-4), attr::real("beta").or_else(0.75),
               attr::real("k").or_else(1.0)},
     .define = define_local_response_norm,
     .draw = draw_local_response_norm});

}  // namespace
}  // namespace opdiff
