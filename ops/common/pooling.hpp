// The checked arguments of max_pool and avg_pool, and of their adaptive forms where those have a fixed window.
#pragma once

#include "ops/arguments/pooling.hpp"
#include "ops/common/plan.hpp"

namespace opdiff::common {

struct Pooling : arguments::Pooling {
  /// Throws Invalid for what PyTorch refuses, and Unsupported for what neither cuDNN nor oneDNN computes.
  explicit Pooling(const Plan& plan);

  Operand input;
  bool maximum;
  /// An average divides by the window's whole size, and not by the elements in it.
  bool counts_padding = false;
  /// For each spatial axis. With `ceil_mode` it may exceed `padding`.
  Sizes padding_after;

 private:
  void fix_windows();
};

}  // namespace opdiff::common
