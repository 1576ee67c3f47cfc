// The affine map that affine_grid and spatial_transformer share. Points list their coordinates as x, y, z.
#pragma once

#include "ops/kernels/core/tensor.hpp"

namespace opdiff::kernels {

/// Where pixel centres lie in [-1, 1] on one axis.
struct Centres {
  Centres() = default;
  Centres(Index size, bool align_corners)
      : last(size - 1), divisor(static_cast<double>(align_corners ? greater(size - 1, 1) : size)) {}

  /// The numerator is exact, so the middle is 0 and aligned corners are exactly -1 and 1.
  OPDIFF_HD double operator()(Index pixel) const { return static_cast<double>(2 * pixel - last) / divisor; }

  Index last;
  double divisor;
};

/// Reads theta[batch, D, D + 1].
template <class T>
struct Theta {
  explicit Theta(const Tensor& theta)
      : data(theta.data<T>()), row_stride(theta.strides[1]), column_stride(theta.strides[2]) {}

  OPDIFF_HD double operator()(Index matrix, Index row, Index column) const {
    return static_cast<Acc<T>>(data[matrix + row * row_stride + column * column_stride]);
  }

  const T* data;
  Index row_stride, column_stride;
};

}  // namespace opdiff::kernels
