// The body that turns codes into the floats that they stand for.
#pragma once

#include "ops/kernels/core/elements.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

/// One matrix of any dtype. It keeps an offset, since an element of 4 bits has no address.
struct AnyMatrix {
  Elements elements;
  Index first = 0, row_stride = 0, column_stride = 0;

  AnyMatrix() = default;
  AnyMatrix(const Tensor& tensor, Index matrix) : elements(tensor) {
    if (tensor.rank() == 3) first = matrix * tensor.strides[0];
    if (tensor.rank() == 0) return;
    row_stride = tensor.strides.end()[-2];
    column_stride = tensor.strides.back();
  }

  template <class A>
  OPDIFF_HD A at(Index row, Index column, A if_absent) const {
    return elements.data == nullptr ? if_absent : elements.load<A>(first + row * row_stride + column * column_stride);
  }
};

/// Its operands are the offset in `to`, the row and the column.
template <class A>
struct Decode {
  A* to;
  AnyMatrix codes, scale, zero, global;
  Index first_row, first_column;
  Divisor block_rows, block_depth;

  OPDIFF_HD void operator()(const Offsets<3>& at) const {
    const Index row = first_row + at[1];
    const Index column = first_column + at[2];
    const Index i = block_rows.divide(row);
    const Index j = block_depth.divide(column);
    to[at[0]] = (codes.at<A>(row, column, 0) - zero.at<A>(i, j, 0)) * scale.at<A>(i, j, 1) * global.at<A>(0, 0, 1);
  }
};

}  // namespace opdiff::kernels
