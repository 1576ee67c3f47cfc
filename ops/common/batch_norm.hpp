// The checked arguments of batch_norm.
#pragma once

#include "ops/common/axes.hpp"

namespace opdiff::common {

struct BatchNorm {
  /// Throws Invalid for what PyTorch refuses.
  explicit BatchNorm(const Plan& plan)
      : input(plan.input("input")),
        training(plan.call().flag("training")),
        has_running(plan.call().has_input("running_mean")),
        momentum(plan.call().real("momentum")),
        eps(plan.call().real("eps")) {
    using plugin::require;
    const std::size_t rank = input.shape.size();
    require(rank >= 2, "input needs a batch and channels");
    require(eps >= 0, "eps must not be negative");
    require(has_running == plan.call().has_input("running_var"), "running_mean and running_var go together");
    require(has_running || training, "inference needs running_mean and running_var");
    for (const char* name : {"running_mean", "running_var", "weight", "bias"}) {
      require(!plan.call().has_input(name) || plan.input(name).shape == Sizes{input.shape[1]},
              "each parameter needs one value for each channel");
    }
    count = input.shape[0] * size_between(input.shape, 2, rank);
    require(!training || count != 1, "training needs more than one value in each channel");
    plugin::supported_if(rank <= 5, "the library's batch norm takes at most 5 axes");
  }

  Operand input;
  bool training, has_running;
  double momentum, eps;
  /// The values in one channel.
  std::int64_t count = 0;
};

}  // namespace opdiff::common
