// What `dim` and `keepdim` mean for a reduction.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

/// With no `dim`, or an empty one, every axis is reduced.
struct Reduction {
  explicit Reduction(const Call& call);

  Sizes axes;  ///< In rising order.
  Sizes output_shape;
};

}  // namespace opdiff::arguments
