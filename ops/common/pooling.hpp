// The checked arguments of max_pool and avg_pool, and of their adaptive forms where those have a fixed window.
#pragma once

#include "ops/common/plan.hpp"

namespace opdiff::common {

struct Pooling {
  /// Throws Invalid for what PyTorch refuses, and Unsupported for what neither cuDNN nor oneDNN computes.
  explicit Pooling(const Plan& plan);

  Operand input;
  bool maximum;
  /// An average divides by the window's whole size, and not by the elements in it.
  bool counts_padding = false;
  /// One value for each spatial axis. With `ceil_mode`, `padding_after` may exceed `padding`.
  Sizes kernel, stride, dilation, padding, padding_after;
  Sizes output_shape;

 private:
  void read_fixed(const Call& call, std::size_t axes);
  void read_adaptive(const Call& call, std::size_t axes);
  void slide(std::size_t axis, bool ceil_mode);
  void read_divisor(const Call& call);
};

}  // namespace opdiff::common
