// Which elements share a scale.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff::quantization {

struct Blocks {
  Dims size;  ///< For each axis. The last block along one may be short.
  Dims grid;  ///< How many there are along each.

  /// `block_size` has the sizes for the last axes, where 0 is the whole axis. The others have 1.
  static Blocks sized(const Dims& shape, const std::vector<std::int64_t>& block_size);
  /// Those of the case's `block_size`, which `scale` must fit. Without that, `scale` broadcasts.
  static Blocks of_scale(const Problem& problem, const Dims& shape, const Tensor& scale);

  /// The one that holds an element.
  Dims of(Dims index) const {
    for (int axis = 0; axis < index.rank(); ++axis) index[axis] /= size[axis];
    return index;
  }
};

/// Sets `block_size`, and returns the shape of the scales.
Dims draw_blocks(Draw& draw, const Dims& shape);
Dims draw_quantized_shape(Draw& draw);

}  // namespace opdiff::quantization
