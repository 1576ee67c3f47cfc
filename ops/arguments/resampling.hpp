// The arguments of interpolate and of the samplers.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

struct Interpolation {
  explicit Interpolation(const Call& call);

  std::string_view mode;
  bool nearest, aligned;
  /// For each spatial axis, the factor that places its pixels, or 0 where the ratio of the sizes does.
  std::vector<double> factors;
  Sizes output_shape;
};

// Each gives the shape of the output.
Sizes affine_grid_shape(const Call& call);
Sizes grid_sample_shape(const Call& call);
Sizes spatial_transformer_shape(const Call& call);

}  // namespace opdiff::arguments
