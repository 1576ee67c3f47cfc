#include "harness/compare/element.hpp"

namespace opdiff {
namespace {

double all_or_nothing(bool right) { return right ? 0 : HUGE_VAL; }

double half_ulp_at(const Num& expected, DType output) {
  return ulp(output, std::min(std::abs(expected.value) + expected.bound, format_of(output).largest)) / 2;
}

}  // namespace

double limit_of(const Num& expected, DType output) {
  const bool has_room = expected.is_finite() && expected.bound > 0 && is_any_float(output);
  return has_room ? expected.bound + half_ulp_at(expected, output) : 0;
}

double bound_used(const Num& expected, double actual, DType output) {
  // Most narrow floats overflow to NaN.
  if (is_narrow_float(output) && std::isnan(actual) && !expected.is_nan()) {
    return all_or_nothing(std::isnan(round_to(output, expected.value + std::copysign(expected.bound, expected.value))));
  }
  if (expected.is_nan() || std::isnan(actual)) return all_or_nothing(expected.is_nan() && std::isnan(actual));
  if (std::isinf(expected.value) || !is_any_float(output)) return all_or_nothing(actual == expected.value);
  if (expected.bound == 0) return all_or_nothing(actual == round_to(output, expected.value));
  if (std::isinf(actual)) {
    // Right if some value within the bound rounds to it.
    const double nearest = expected.value + std::copysign(expected.bound, actual);
    return all_or_nothing(round_to(output, nearest) == actual);
  }
  const double error = std::abs(actual - expected.value - expected.low) - half_ulp_at(expected, output);
  return error <= 0 ? 0 : error / expected.bound;
}

}  // namespace opdiff
