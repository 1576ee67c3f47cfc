// A reduction's input as rows, and its output beside them.
#pragma once

#include "ops/arguments/reductions.hpp"
#include "ops/kernels/core/context.hpp"

namespace opdiff::kernels {

struct ReducedAxes : arguments::Reduction {
  Tensor input;
  Sizes output_axes;  ///< For each of the input's axes: the output's, or kNewAxis if it is reduced.

  explicit ReducedAxes(const Context& context);

  Index length() const { return element_count(pick(input.shape, axes)); }
  /// A tensor of the output's shape, with size 1 on the reduced axes.
  Tensor aligned(const Tensor& result) const { return result.arrange(output_axes); }
  /// The same, with each value repeated along its row.
  Tensor spread(const Tensor& result) const { return aligned(result).expand(input.shape); }
};

}  // namespace opdiff::kernels
