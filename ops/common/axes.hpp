// The checked arguments of the ops that broadcast, or work along axes.
#pragma once

#include "ops/arguments/shapes.hpp"
#include "ops/common/plan.hpp"

namespace opdiff::common {

/// The product of the sizes from axis `first` up to, but without, `end`.
std::int64_t size_between(const Sizes& shape, std::size_t first, std::size_t end);

/// add, sub, mul, div and maximum.
struct Binary {
  explicit Binary(const Plan& plan);

  /// With as many axes as the output, and at least one.
  Operand input, other;
  Operand output;
  /// The factor of `other`.
  double alpha;
};

/// sum, mean and amax.
struct Reduction {
  explicit Reduction(const Plan& plan);

  /// With at least one axis.
  Operand input;
  /// With size 1 on the reduced axes, whatever `keepdim` is.
  Operand output;
};

}  // namespace opdiff::common
