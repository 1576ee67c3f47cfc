// gather and scatter_add, each the other's gradient. Along axis 0 of a matrix:
//   gather:       output[i, j] = input[index[i, j], j]
//   scatter_add:  output = input, then output[index[i, j], j] += src[i, j]
#include "reference/movement/scatter.hpp"

namespace opdiff {
namespace {

bool is_within(const Dims& index, const Dims& shape) {
  return std::equal(index.begin(), index.end(), shape.begin(), shape.end(), std::less<>());
}

bool fits_in(const Dims& part, const Dims& shape) {
  return std::equal(part.begin(), part.end(), shape.begin(), shape.end(), std::less_equal<>());
}

// Checks the index against the input, and returns the axis.
int indexed_axis(Problem& problem, const Tensor& input, const Tensor& index) {
  const int dim = problem.axis("dim", input.rank());
  require(fits_in(index.shape().with(dim, 0), input.shape()),
          "the index {} needs the rank of the input {}, and may be larger only along axis {}", index.shape(),
          input.shape(), dim);
  problem.require_indices(index, 0, length_along(input.shape(), dim) - 1);
  return dim;
}

Slicing scatter_by(const Tensor& index, int dim, const Tensor& terms, const Dims& shape, const Tensor& base) {
  return scattered({.shape = shape,
                    .dim = dim,
                    .terms = length_along(index.shape(), dim),
                    .target =
                        [=](const Dims& at, std::int64_t j) {
                          const Dims from = at.with(dim, j);
                          return is_within(from, index.shape()) ? index.integer(from) : -1;
                        },
                    .term = [=](const Dims& at, std::int64_t j) { return terms(at.with(dim, j)); },
                    .base = base});
}

// Zero outside the index.
Slicing gather_by(const Tensor& index, int dim, const Tensor& from) {
  return by_element(
      2, [=](const Dims& at) { return is_within(at, index.shape()) ? from(at.with(dim, index.integer(at))) : Num(); });
}

void define_gather(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor index = problem.input("index");
  const int dim = indexed_axis(problem, input, index);
  problem.output(index.shape(), gather_by(index, dim, input));
  problem.gradient(input, scatter_by(index, dim, problem.upstream(), input.shape(), Tensor()));
}

void define_scatter_add(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor index = problem.input("index");
  const Tensor src = problem.input("src");
  const int dim = indexed_axis(problem, input, index);
  require(fits_in(index.shape(), src.shape()), "the index {} does not fit in \"src\", which is {}", index.shape(),
          src.shape());
  problem.output(input.shape(), scatter_by(index, dim, src, input.shape(), input));
  const Tensor grad = problem.upstream();
  problem.gradient(input, by_element(1, [=](const Dims& at) { return grad(at); }));
  problem.gradient(src, gather_by(index, dim, grad));
}

// Returns the index's shape.
Dims draw_input_and_index(Draw& draw) {
  const DrawnLines lines(draw, 70);
  Dims shape = lines.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 0 && draw.chance(0.2)) shape[axis] = draw.size(shape[axis]);
  }
  shape[lines.dim] = draw.size_or_zero(130);
  draw.input("input", lines.shape);
  draw_indices(draw, "index", shape, lines.shape[lines.dim]);
  return shape;
}

const Registered gather({.name = "gather",
                         .summary = "Picks elements along one axis, by an index for each element of the output.",
                         .inputs = {input::real("input"), input::index("index")},
                         .attrs = {attr::integer("dim")},
                         .define = define_gather,
                         .draw = draw_input_and_index});

const Registered scatter_add({.name = "scatter_add",
                              .summary = "Adds each element of src to the input, where its index says along one axis.",
                              .inputs = {input::real("input"), input::index("index"), input::real("src")},
                              .attrs = {attr::integer("dim")},
                              .define = define_scatter_add,
                              .draw = [](Draw& draw) { draw.input("src", draw_input_and_index(draw)); }});

}  // namespace
}  // namespace opdiff
