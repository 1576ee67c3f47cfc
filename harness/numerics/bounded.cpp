// The four operations, storage and branches.
#include "harness/numerics/bounded.hpp"

#include <algorithm>

#include "harness/numerics/rounding.hpp"

namespace opdiff {
namespace {

using namespace detail;

// `result` is IEEE's for operands of which one is lost or not finite.
Num exceptional(const Num& a, const Num& b, double result) {
  if (a.is_nan() || b.is_nan()) return Num::exact(result);
  return is_lost(a) || is_lost(b) ? Num::undecidable() : Num::exact(result);
}

bool is_ordinary(const Num& x) { return std::isfinite(x.value) && !is_lost(x); }

}  // namespace

Num Num::constant(double number) {
  const Arithmetic& arithmetic = current_arithmetic;
  const DType held_in = arithmetic.allows(kHalfArithmetic) ? arithmetic.storage : arithmetic.working;
  if (!std::isfinite(number) || round_to(held_in, number) == number) return exact(number);
  return within(number, ulp(held_in, std::abs(number)) / 2);
}

Num Num::constant(long double number) {
  const auto nearest = static_cast<double>(number);
  if (nearest == number || !current_arithmetic.extended() || !std::isfinite(nearest)) return constant(nearest);
  return within(number, ulp(DType::f64, std::abs(nearest)) / 2);
}

Num operator+(const Num& a, const Num& b) {
  if (!is_ordinary(a) || !is_ordinary(b)) return exceptional(a, b, a.value + b.value);
  return in_reference_precision([&]<class Real>(Real) {
    const Real x = value_as<Real>(a);
    const Real y = value_as<Real>(b);
    // In the operands, not the result: a kernel may distribute a factor, as in x * scale + shift.
    return rounded<Real>(x + y, a.bound + b.bound + 2 * current_arithmetic.u * (std::abs(x) + std::abs(y)));
  });
}

Num operator-(const Num& a, const Num& b) { return a + -b; }

Num operator*(const Num& a, const Num& b) {
  if (!is_ordinary(a) || !is_ordinary(b)) {
    const bool open = (std::isinf(a.value) && sign_is_open(b)) || (std::isinf(b.value) && sign_is_open(a));
    return open ? Num::undecidable() : exceptional(a, b, a.value * b.value);
  }
  return in_reference_precision([&]<class Real>(Real) {
    const Real x = value_as<Real>(a);
    const Real y = value_as<Real>(b);
    const Real carried = std::abs(x) * b.bound + (std::abs(y) + b.bound) * a.bound;
    return rounded<Real>(x * y, carried + current_arithmetic.u * std::abs(x * y));
  });
}

Num operator/(const Num& a, const Num& b) {
  if (a.is_nan() || b.is_nan()) return Num::exact(a.value / b.value);
  if (sign_is_open(b) || (b.value == 0 && sign_is_open(a))) return Num::undecidable();
  if (!is_ordinary(a) || !is_ordinary(b) || b.value == 0) return exceptional(a, b, a.value / b.value);
  const bool approximate = current_arithmetic.allows(kFastMath);
  // CUDA's fast division is good to 2 ulp, and gives 0 for divisors past 2^126.
  if (approximate && std::abs(b.value) > 0x1p126) return Num::undecidable();
  return in_reference_precision([&]<class Real>(Real) {
    const Real divisor = value_as<Real>(b);
    const Real quotient = value_as<Real>(a) / divisor;
    const Real carried = (a.bound + std::abs(quotient) * b.bound) / (std::abs(divisor) - b.bound);
    // Two roundings: compilers and libraries multiply by the reciprocal where a divisor is used again.
    return rounded<Real>(quotient, carried + (approximate ? 6 : 2) * current_arithmetic.u * std::abs(quotient));
  });
}

Num stored(const Num& x) {
  if (!x.is_finite()) return x;
  const DType saved = current_arithmetic.saved;
  const double reach = std::abs(x.value) + x.bound;
  return reach > format_of(saved).largest ? Num::undecidable() : x.widened(ulp(saved, reach));
}

Num staged(const Num& x) { return current_arithmetic.allows(kHalfIntermediates) ? stored(x) : x; }

Truth less(const Num& a, const Num& b) {
  if (a.is_nan() || b.is_nan()) return Truth::no;
  if (a.is_undecidable() || b.is_undecidable()) return Truth::open;
  if (a.upper() < b.lower()) return Truth::yes;
  return a.lower() >= b.upper() ? Truth::no : Truth::open;
}

Num either(const Num& a, const Num& b) {
  if (!a.is_finite() || !b.is_finite()) {
    const bool same = (a.is_nan() && b.is_nan()) || (a.value == b.value && a.bound == b.bound);
    return same ? a : Num::undecidable();
  }
  const long double lower = std::min(a.lower(), b.lower());
  const long double upper = std::max(a.upper(), b.upper());
  return Num::within((lower + upper) / 2, static_cast<double>((upper - lower) / 2));
}

Num select(Truth condition, const Num& if_yes, const Num& if_no) {
  if (condition == Truth::open) return either(if_yes, if_no);
  return condition == Truth::yes ? if_yes : if_no;
}

Num max(const Num& a, const Num& b) {
  if (a.is_nan() || b.is_nan()) return a.is_nan() ? a : b;
  if (a.is_undecidable() || b.is_undecidable()) return Num::undecidable();
  const bool second = a.precise() < b.precise();
  Num larger = second ? b : a;
  const Num& smaller = second ? a : b;
  // The maximum is continuous, so it is at least the larger's lower end and at most the higher upper end.
  if (larger.is_finite() && smaller.upper() > larger.upper()) {
    larger.bound = static_cast<double>(smaller.upper() - larger.precise());
  }
  return larger;
}

Num min(const Num& a, const Num& b) { return -max(-a, -b); }

}  // namespace opdiff
