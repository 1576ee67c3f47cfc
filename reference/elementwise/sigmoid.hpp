// The logistic function, for the reference and for screens.
#pragma once

#include <concepts>

#include "harness/numerics/bounded.hpp"

namespace opdiff::elementwise {

/// 1 / (1 + exp(-x)), in the form that cannot overflow, so that very negative inputs are checked too.
inline constexpr auto sigmoid = [](const auto& x) {
  const auto small = exp(-abs(x));
  const auto y = select(less(without_bound(x), 0), small, 1) / (1 + small);
  if constexpr (std::same_as<decltype(y), const Num>) {
    // Fast code may take it as (1 + tanh(x / 2)) / 2, whose error does not shrink with the result.
    if (current_arithmetic.allows(kFastMath) && x.is_finite()) return y.widened((0.5 * (1 + tanh(0.5 * x))).bound);
  }
  return y;
};

}  // namespace opdiff::elementwise
