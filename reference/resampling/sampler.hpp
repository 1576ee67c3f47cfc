// output[n, c, point] = sum over pixel of weight(pixel) * input[n, c, pixel], where the weight is a product over the
// axes: of max(0, 1 - |x - pixel|), or for `nearest` of whether the pixel is the closest to x.
#pragma once

#include "harness/definition/op.hpp"
#include "reference/resampling/sample_axis.hpp"

namespace opdiff {

struct Sampler {
  Tensor input;
  Dims points;
  SampleRule rule;
  /// Component i of a point's coordinate, which is along the i-th axis from the end.
  std::function<Num(std::int64_t n, const Dims& point, std::int64_t i)> coordinate;

  Dims output_shape() const { return concat(input.size(0), input.size(1), points); }
  Slicing output() const;
  Slicing input_gradient(const Tensor& grad) const;

  /// The gradient of component i of a coordinate. It has several right values on a pixel's edge, or a padding's.
  std::vector<Num> coordinate_gradients(const Tensor& grad, std::int64_t n, const Dims& point, std::int64_t i) const;
  double coordinate_gradient_cost() const;
};

}  // namespace opdiff
