// The arguments of the ops that slide a window: im2col, col2im, conv and conv_transpose.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

/// Each member has one value for each spatial axis.
struct Window {
  Window(const Call& call, Sizes kernel_size);

  /// From the first tap to one past the last.
  Index span(std::size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
  /// How many places it has on each axis of an image with these spatial sizes.
  Sizes positions(const Sizes& image) const;

  Sizes kernel, stride, padding, dilation;
};

/// The weight is [out, in / groups, kernel...], or [in, out / groups, kernel...] if transposed.
struct Convolution {
  explicit Convolution(const Call& call);

  bool transposed;
  Index groups;
  Window window;
  Sizes output_padding;
  Sizes output_shape;
};

}  // namespace opdiff::arguments
