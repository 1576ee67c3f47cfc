// What `dim` and `keepdim` mean for a reduction.
#pragma once

#include "ops/kernels/core/context.hpp"

namespace opdiff::kernels {

/// The input, cut into rows by `dim`. With no `dim`, or an empty one, it is all one row.
struct ReducedAxes {
  Tensor input;
  Sizes axes;
  Sizes output_shape;
  Sizes output_axes;  ///< For each of the input's axes: the output's, or kNewAxis if it is reduced.

  explicit ReducedAxes(const Context& context);

  Index length() const { return element_count(pick(input.shape, axes)); }
  /// A tensor of the output's shape, with size 1 on the reduced axes.
  Tensor aligned(const Tensor& result) const { return result.arrange(output_axes); }
  /// The same, with each value repeated along its row.
  Tensor spread(const Tensor& result) const { return aligned(result).expand(input.shape); }
};

}  // namespace opdiff::kernels
