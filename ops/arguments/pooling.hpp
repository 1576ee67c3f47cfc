// The arguments of max_pool and avg_pool, and of their adaptive forms.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

struct Pooling {
  explicit Pooling(const Call& call);

  bool adaptive;
  /// One value for each spatial axis, unless it is adaptive.
  Sizes kernel, stride, padding, dilation;
  Sizes output_shape;

 private:
  Index positions(std::size_t axis, Index size, bool ceil_mode) const;
};

}  // namespace opdiff::arguments
