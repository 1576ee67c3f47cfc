// The checked arguments of batch_norm.
#pragma once

#include "ops/arguments/norms.hpp"
#include "ops/common/axes.hpp"

namespace opdiff::common {

struct BatchNorm {
  /// Throws Invalid for what PyTorch refuses.
  explicit BatchNorm(const Plan& plan)
      : input(plan.input("input")),
        training(plan.call().flag("training")),
        has_running(plan.call().has_input("running_mean")),
        momentum(plan.call().real("momentum")),
        eps(plan.call().real("eps")),
        count(arguments::check_batch_norm(plan.call())) {
    plugin::supported_if(input.shape.size() <= 5, "the library's batch norm takes at most 5 axes");
  }

  Operand input;
  bool training, has_running;
  double momentum, eps;
  /// The values in one channel.
  std::int64_t count;
};

}  // namespace opdiff::common
