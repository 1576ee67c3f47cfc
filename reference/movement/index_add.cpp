// index_add: output = input, then output[index[i]] += alpha * source[i], along one axis.
#include "reference/movement/scatter.hpp"

namespace opdiff {
namespace {

void define_index_add(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor index = problem.input("index");
  const Tensor source = problem.input("source");
  const int dim = problem.axis("dim", input.rank());
  const std::int64_t count = element_count(index.shape());
  require(index.rank() <= 1, "the index is {}, but must be a vector", index.shape());
  require(source.shape() == input.shape().with(dim, count) && count == length_along(source.shape(), dim),
          "\"source\" is {}, but needs the input's shape {}, with {} along axis {}", source.shape(), input.shape(),
          count, dim);
  problem.require_indices(index, 0, length_along(input.shape(), dim) - 1);
  const double alpha = problem.real("alpha");
  const auto scaled = [=](const Num& x) { return alpha == 1 ? x : alpha * x; };
  const auto target = [=](const Dims& /*at*/, std::int64_t j) { return index.integer(Dims::filled(index.rank(), j)); };

  problem.output(input.shape(),
                 scattered({.shape = input.shape(),
                            .dim = dim,
                            .terms = count,
                            .target = target,
                            .term = [=](const Dims& at, std::int64_t j) { return scaled(source(at.with(dim, j))); },
                            .base = input}));
  const Tensor grad = problem.upstream();
  problem.gradient(input, by_element(1, [=](const Dims& at) { return grad(at); }));
  problem.gradient(source, by_element(2, [=](const Dims& at) {
                     return scaled(grad(at.with(dim, target(at, at.rank() == 0 ? 0 : at[dim]))));
                   }));
}

void draw_index_add(Draw& draw) {
  const DrawnLines lines(draw, 70);
  const std::int64_t count = draw.size_or_zero(130);
  draw.input("input", lines.shape);
  draw_indices(draw, "index", {count}, lines.shape[lines.dim]);
  draw.input("source", lines.shape.with(lines.dim, count));
  if (draw.chance(0.4)) draw.attr("alpha", draw.real(-2, 2));
}

const Registered index_add({.name = "index_add",
                            .summary = "Adds alpha times each slice of source to the input's slice that index names.",
                            .inputs = {input::real("input"), input::index("index"), input::real("source")},
                            .attrs = {attr::integer("dim"), attr::real("alpha").or_else(1.0)},
                            .define = define_index_add,
                            .draw = draw_index_add});

}  // namespace
}  // namespace opdiff
