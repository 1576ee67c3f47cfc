// permute: axis i of the output is axis dims[i] of the input.
#include "harness/definition/op.hpp"

namespace opdiff {
namespace {

Dims reordered(const Dims& values, const Dims& order) {
  Dims result;
  for (const std::int64_t axis : order) result.push_back(values[static_cast<int>(axis)]);
  return result;
}

void define_permute(Problem& problem) {
  const Tensor input = problem.input("input");
  const int rank = input.rank();
  const std::vector<std::int64_t>& dims = problem.integers("dims");
  require(std::ssize(dims) == rank, "\"dims\" has {} values, but the input has {} axes", dims.size(), rank);
  const Dims order(dims);
  Dims inverse = Dims::filled(rank, -1);
  for (int axis = 0; axis < rank; ++axis) {
    require(-rank <= order[axis] && order[axis] < rank && inverse[static_cast<int>(order[axis])] < 0,
            "\"dims\" is {}, but must name each axis once", order);
    inverse[static_cast<int>(order[axis])] = axis;
  }
  problem.output(reordered(input.shape(), order),
                 by_element(1, [=](const Dims& at) { return input(reordered(at, inverse)); }));
  const Tensor grad = problem.upstream();
  problem.gradient(input, by_element(1, [=](const Dims& at) { return grad(reordered(at, order)); }));
}

void draw_permute(Draw& draw) {
  const int rank = static_cast<int>(draw.between(1, 6));
  Dims shape, order;
  for (int axis = 0; axis < rank; ++axis) {
    shape.push_back(draw.size_or_zero(rank <= 2 ? 70 : 30 / rank));
    order.push_back(draw.chance(0.2) ? axis - rank : axis);
    std::swap(order[axis], order[static_cast<int>(draw.between(0, axis))]);
  }
  draw.input("input", shape);
  draw.attr("dims", order);
}

const Registered permute({.name = "permute",
                          .summary = "A copy with the axes in another order.",
                          .inputs = {input::real("input")},
                          .attrs = {attr::integers("dims")},
                          .define = define_permute,
                          .draw = draw_permute});

}  // namespace
}  // namespace opdiff
