// The steps that every operation on bounded numbers shares. References have no use for this header.
#pragma once

#include "harness/numerics/bounded.hpp"

namespace opdiff::detail {

/// Whether a kernel could have lost this operand: it is undecidable, or past the working type's range.
inline bool is_lost(const Num& x) {
  return x.bound != 0 && !(std::abs(x.value) + x.bound <= current_arithmetic.largest);
}

inline bool sign_is_open(const Num& x) { return x.bound != 0 && std::abs(x.value) <= x.bound; }

template <class Real>
Real value_as(const Num& x) {
  if constexpr (std::is_same_v<Real, double>) {
    return x.value;
  } else {
    return x.precise();
  }
}

/// Calls `compute` with a zero of the type that values are computed in.
template <class Compute>
Num in_reference_precision(Compute compute) {
  return current_arithmetic.extended() ? compute(0.0L) : compute(0.0);
}

inline Num overflowed(bool negative) { return Num::within(negative ? -HUGE_VAL : HUGE_VAL, 1); }

/// The result of arithmetic on finite operands, with `error` from their bounds and the operation's own rounding.
template <class Real>
Num rounded(Real value, Real error) {
  const Arithmetic& arithmetic = current_arithmetic;
  error += arithmetic.tiny;
  const Real reach = std::abs(value) + error;
  if (!(reach <= std::numeric_limits<double>::max())) [[unlikely]] {
    return std::abs(value) - error > std::numeric_limits<double>::max() ? overflowed(value < 0) : Num::undecidable();
  }
  if (arithmetic.allows(kHalfArithmetic)) error += ulp(arithmetic.storage, static_cast<double>(reach)) / 2;
  return Num::within(value, static_cast<double>(error));
}

}  // namespace opdiff::detail
