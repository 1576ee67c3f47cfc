// For ops that work along one axis. As in PyTorch, a scalar is a line of one element.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

inline std::int64_t length_along(const Dims& shape, int dim) { return shape.rank() == 0 ? 1 : shape[dim]; }

/// Slices that are whole lines. Dims::with leaves a scalar's index as it is, so formulas need no case for it.
template <class Formula>
Slicing by_line(const Dims& shape, int dim, double cost, Formula formula) {
  return by_slice(shape.rank() == 0 ? std::vector<int>{} : std::vector{dim}, cost, std::move(formula));
}

/// A random shape with one axis that may be long, which it puts in the argument "dim".
struct DrawnLines {
  Dims shape;
  int dim = 0;

  DrawnLines(Draw& draw, std::int64_t longest) {
    const int rank = static_cast<int>(draw.between(1, 4));
    for (int axis = 0; axis < rank; ++axis) shape.push_back(draw.size_or_zero(rank == 2 ? 18 : 4));
    dim = static_cast<int>(draw.between(0, rank - 1));
    shape[dim] = draw.size(longest);
    draw.attr("dim", draw.chance(0.3) ? dim - rank : dim);
  }
};

}  // namespace opdiff
