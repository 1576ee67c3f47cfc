// The geometry that im2col, col2im and the convolutions share: a kernel that slides over a padded image.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

/// On each spatial axis, pixel = position * stride + tap * dilation - padding.
struct SlidingKernel {
  Dims image;
  Dims kernel;
  Dims stride;
  Dims padding;
  Dims dilation;
  Dims positions;

  /// At every position where it fits in the padded image. Throws Invalid if there is none.
  static SlidingKernel over(const Problem& problem, const Dims& image, const Dims& kernel);
  /// Over the image that `positions` reach, with `output_padding` added. Throws Invalid if that is empty.
  static SlidingKernel from(const Problem& problem, const Dims& positions, const Dims& kernel);

  /// A random one that fits, whose stride, padding and dilation become the draw's attrs.
  static SlidingKernel drawn(Draw& draw);

  /// `others`, then stride, padding and dilation.
  static std::vector<AttrSpec> attrs_with(std::vector<AttrSpec> others);

  std::int64_t coordinate(int axis, std::int64_t position, std::int64_t tap) const {
    return position * stride[axis] + tap * dilation[axis] - padding[axis];
  }

  /// The pixel under a tap, unless that is padding.
  std::optional<Dims> pixel_under(const Dims& position, const Dims& tap) const {
    Dims pixel = position;
    for (int axis = 0; axis < image.rank(); ++axis) {
      pixel[axis] = coordinate(axis, position[axis], tap[axis]);
      if (pixel[axis] < 0 || pixel[axis] >= image[axis]) return std::nullopt;
    }
    return pixel;
  }

  /// The position that puts a tap on a pixel, unless the stride steps over it or it lies past an end.
  std::optional<Dims> position_over(const Dims& pixel, const Dims& tap) const {
    Dims position = pixel;
    for (int axis = 0; axis < image.rank(); ++axis) {
      const std::int64_t distance = pixel[axis] - coordinate(axis, 0, tap[axis]);
      position[axis] = distance / stride[axis];
      if (distance < 0 || distance % stride[axis] != 0 || position[axis] >= positions[axis]) return std::nullopt;
    }
    return position;
  }
};

/// Throws Invalid unless this is a batch of images: a batch axis, which alone may be empty, channels, and 1 to 3 more.
void require_images(const Tensor& images);

}  // namespace opdiff
