// Elementary functions of bounded numbers.
#include <algorithm>

#include "harness/numerics/rounding.hpp"

namespace opdiff {
namespace {

using namespace detail;

// An ulp is at most 2u of its value.
double ulps(double count) { return count * 2 * current_arithmetic.u; }
bool fast_math() { return current_arithmetic.allows(kFastMath); }

// A function's own error, in proportion to its result and absolute.
struct OwnError {
  double relative = ulps(4);
  double absolute = 0;
};

// The result of a function that is monotonic in each operand, from its value and its extremes over their bounds.
template <class Real>
Num enclose(Real value, std::initializer_list<Real> ends, bool at_pole, OwnError own) {
  Real carried = 0;
  for (const Real end : ends) {
    if (std::isnan(end) != std::isnan(value) || std::isinf(end) != std::isinf(value)) return Num::undecidable();
    if (std::isfinite(value)) carried = std::max(carried, std::abs(end - value));
  }
  if (std::isinf(value) && !at_pole) return overflowed(value < 0);
  if (!std::isfinite(value)) return Num::exact(static_cast<double>(value));
  return rounded<Real>(value, carried + own.relative * (std::abs(value) + carried) + own.absolute);
}

template <class Function>
Num monotonic(const Num& x, Function function, OwnError own = {}, bool has_pole = false) {
  if (is_lost(x)) return Num::undecidable();
  if (!std::isfinite(x.value)) return Num::exact(function(x.value));
  return in_reference_precision([&]<class Real>(Real) {
    const Real at = value_as<Real>(x);
    if (x.bound == 0) return enclose<Real>(function(at), {}, has_pole, own);
    return enclose<Real>(function(at), {function(at - x.bound), function(at + x.bound)}, has_pole, own);
  });
}

// With fast_math, the errors below are those that CUDA documents for __expf, __logf and tanh.approx.
OwnError logarithm_error() { return {.absolute = fast_math() ? 0x1p-21 : 0}; }

}  // namespace

Num exp(const Num& x) {
  OwnError own;
  if (fast_math()) own.relative += ulps(1.173 * std::min(std::abs(x.value), 128.0));
  return monotonic(
      x, [](auto at) { return std::exp(at); }, own);
}

Num log(const Num& x) {
  return monotonic(
      x, [](auto at) { return std::log(at); }, logarithm_error(), true);
}

Num log1p(const Num& x) {
  return monotonic(
      x, [](auto at) { return std::log1p(at); }, logarithm_error(), true);
}

Num tanh(const Num& x) {
  OwnError own;
  if (fast_math()) own = {.relative = 0x1p-11, .absolute = ulps(4)};  // The latter for 1 - 2 / (1 + exp(2x)).
  return monotonic(
      x, [](auto at) { return std::tanh(at); }, own);
}

Num erf(const Num& x) {
  return monotonic(x, [](auto at) { return std::erf(at); }, {.relative = 0, .absolute = ulps(4)});
}

Num sqrt(const Num& x) {
  return monotonic(x, [](auto at) { return std::sqrt(at); });
}

Num rsqrt(const Num& x) {
  return monotonic(
      x, [](auto at) { return 1 / std::sqrt(at); }, {}, true);
}

Num pow(const Num& base, const Num& exponent) {
  if (is_lost(base) || is_lost(exponent) || sign_is_open(base)) return Num::undecidable();
  OwnError own;
  if (fast_math() && base.value != 0 && base.is_finite() && exponent.is_finite()) {
    // As exp(exponent * log(base)), with the errors of both.
    own.relative += std::abs(exponent.value) * (0x1p-21 + ulps(5) * std::abs(std::log(std::abs(base.value))));
  }
  return in_reference_precision([&]<class Real>(Real) {
    const Real x = value_as<Real>(base);
    const Real y = value_as<Real>(exponent);
    const bool at_pole = x == 0 || !std::isfinite(x) || !std::isfinite(y);
    if (base.bound == 0 && exponent.bound == 0) return enclose<Real>(std::pow(x, y), {}, at_pole, own);
    const auto corner = [&](int dx, int dy) { return std::pow(x + dx * base.bound, y + dy * exponent.bound); };
    if (exponent.bound == 0) return enclose<Real>(corner(0, 0), {corner(-1, 0), corner(1, 0)}, at_pole, own);
    return enclose<Real>(corner(0, 0), {corner(-1, -1), corner(-1, 1), corner(1, -1), corner(1, 1)}, at_pole, own);
  });
}

}  // namespace opdiff
