// The checked arguments of local_response_norm.
#pragma once

#include "ops/arguments/norms.hpp"
#include "ops/common/plan.hpp"

namespace opdiff::common {

struct Lrn {
  /// Throws Invalid for what PyTorch refuses, and Unsupported for what neither cuDNN nor oneDNN computes.
  explicit Lrn(const Plan& plan)
      : input(plan.input("input")),
        size(plan.call().integer("size")),
        alpha(plan.call().real("alpha")),
        beta(plan.call().real("beta")),
        k(plan.call().real("k")) {
    arguments::check_local_response_norm(plan.call());
    // With size 4, PyTorch sums channels c-2 to c+1, cuDNN c-1 to c+2, and oneDNN c-1 to c+1.
    plugin::supported_if(size % 2 == 1, "for an even size, the library's window is not PyTorch's");
    plugin::supported_if(input.shape.size() <= 5, "the library's LRN takes at most 5 axes");
  }

  Operand input;
  std::int64_t size;
  double alpha, beta, k;
};

}  // namespace opdiff::common
