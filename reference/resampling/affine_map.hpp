// grid[n, point, i] = sum over k of theta[n, i, k] * (x, y, [z,] 1)[k], where x, y and z run from -1 to 1 over the
// points.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

/// As in PyTorch, the components of a coordinate are in the reverse order of the axes: x, the first, is along the last.
struct AffineMap {
  /// N by rows by columns, or with each matrix flattened.
  Tensor theta;
  Dims points;
  bool align_corners;

  /// Component k of (x, y, [z,] 1).
  Num base(const Dims& point, std::int64_t k) const {
    if (k == points.rank()) return 1;
    const int axis = -1 - static_cast<int>(k);
    const std::int64_t size = points[axis];
    if (size == 1) return 0;
    const Num between_corners = staged(Num(2) / (size - 1) * point[axis] - 1);
    return align_corners ? between_corners : staged(between_corners * (size - 1) / size);
  }

  Dims theta_index(std::int64_t n, std::int64_t i, std::int64_t k) const {
    return theta.rank() == 2 ? Dims{n, i * (points.rank() + 1) + k} : Dims{n, i, k};
  }

  Num coordinate(std::int64_t n, const Dims& point, std::int64_t i) const {
    Sum sum;
    for (int k = 0; k <= points.rank(); ++k) sum.add_product(theta(theta_index(n, i, k)), base(point, k));
    return sum.total();
  }

  /// From the grid's gradient, `grad(n, point, i)`, which takes `cost` terms.
  template <class Gradient>
  Slicing theta_gradient(double cost, Gradient grad) const {
    const int rows = points.rank();
    return by_slice(theta.rank() == 2 ? std::vector{1} : std::vector{1, 2},
                    (cost + 4 * rows) * rows * element_count(points), [=, *this](const Dims& start, Slice& slice) {
                      for (int i = 0; i < rows; ++i) {
                        std::vector<Sum> sums(rows + 1);
                        for (const Dims& point : Indices(points)) {
                          const Num upstream = grad(start[0], point, i);
                          for (int k = 0; k <= rows; ++k) sums[k].add_product_by_rounded(upstream, base(point, k));
                        }
                        for (int k = 0; k <= rows; ++k) slice.put(theta_index(start[0], i, k), sums[k]);
                      }
                    });
  }
};

/// Most points of the grid then land in the image, and some beside it.
inline Fill default_theta() { return Fill::uniform(-0.8, 0.8); }

}  // namespace opdiff
