// The bounded number: a value, and how far from it a right kernel could be. docs/numerics.md gives the rules.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "harness/numerics/arithmetic.hpp"

namespace opdiff {

/// Its states: finite, with a bound; NaN or infinite, with a bound of 0; overflowed, which is infinite as a result
/// and undecidable as an operand; and undecidable, where right kernels differ and nothing is checked.
struct Num {
  double value = 0;
  double low = 0;  ///< In f64 cases, the part of the long double that `value` cannot hold.
  double bound = 0;

  Num() = default;
  /// A constant of the formula or an argument, which a kernel rounds to its working type. Write one that no double
  /// holds as a long double.
  template <class T>
  requires std::is_arithmetic_v<T> Num(T number)
      : Num(constant(static_cast<std::conditional_t<(sizeof(T) > 8), long double, double>>(number))) {}

  static Num exact(double value) { return within(value, 0); }
  static Num undecidable() { return within(0.0, std::numeric_limits<double>::infinity()); }
  static Num within(double value, double bound) {
    Num number;
    number.value = value;
    number.bound = bound;
    return number;
  }
  static Num within(long double value, double bound) {
    Num number = within(static_cast<double>(value), bound);
    if (std::isfinite(number.value)) number.low = static_cast<double>(value - number.value);
    return number;
  }

  long double precise() const { return low == 0 ? value : static_cast<long double>(value) + low; }
  long double lower() const { return precise() - bound; }
  long double upper() const { return precise() + bound; }
  bool is_undecidable() const { return std::isinf(bound); }
  bool is_nan() const { return std::isnan(value); }
  /// A finite value with a finite bound.
  bool is_finite() const { return std::isfinite(value) && std::isfinite(bound); }
  /// For an error that the rules below know nothing of. Say where it comes from.
  Num widened(double more) const {
    Num number = *this;
    if (is_finite()) number.bound = std::isfinite(more) ? bound + more : std::numeric_limits<double>::infinity();
    return number;
  }

 private:
  static Num constant(double number);
  static Num constant(long double number);
};

Num operator+(const Num& a, const Num& b);
Num operator-(const Num& a, const Num& b);
Num operator*(const Num& a, const Num& b);
Num operator/(const Num& a, const Num& b);

inline Num operator-(Num a) {
  a.value = -a.value;
  a.low = -a.low;
  return a;
}
inline Num abs(const Num& a) { return std::signbit(a.value) ? -a : a; }
/// The value as if it were exact, for where errors are known to cancel. What is undecidable stays so.
inline Num without_bound(Num a) {
  if (a.is_finite()) a.bound = 0;
  return a;
}

Num exp(const Num& x);
Num log(const Num& x);
Num log1p(const Num& x);
Num tanh(const Num& x);
Num erf(const Num& x);
Num sqrt(const Num& x);
Num rsqrt(const Num& x);
Num pow(const Num& base, const Num& exponent);

/// What a backward pass reads of the forward's output or statistics: it has been through Arithmetic::saved.
Num stored(const Num& x);
/// The result of a stage, which `half_intermediates` lets a kernel store.
Num staged(const Num& x);

// Branches. Where an operand's bound leaves one open, either side is right.

enum class Truth { no, yes, open };

/// Of one end of a bound, such as `x.lower()`.
inline std::int64_t floor_of(long double x) {
  // On x86, to round a long double takes a change of the rounding mode, which is many times slower than this.
  if (std::abs(x) < 0x1p52) {
    const auto whole = static_cast<std::int64_t>(static_cast<double>(x));
    return x < whole ? whole - 1 : whole;
  }
  return static_cast<std::int64_t>(std::floor(x));
}

/// As in IEEE arithmetic, nothing is less than NaN, and NaN is less than nothing.
Truth less(const Num& a, const Num& b);
/// One number that covers both. For a whole output element, Slice::put_any is tighter.
Num either(const Num& a, const Num& b);
Num select(Truth condition, const Num& if_yes, const Num& if_no);
/// These propagate NaN.
Num max(const Num& a, const Num& b);
Num min(const Num& a, const Num& b);

// Where right kernels differ on numbers that are not finite.

/// The gradient where an input has no effect. Some kernels select and others multiply by a mask, so they differ on an
/// upstream gradient that is not finite.
inline Num masked(const Num& grad) { return grad.is_finite() ? Num() : Num::undecidable(); }
/// For a gradient that a NaN input passes on.
inline Num unless_nan(const Num& x, const Num& grad, const Num& otherwise) { return x.is_nan() ? grad : otherwise; }
/// For a value that kernels reach by different algebra, which turns an infinity into NaN in some of them.
inline Num unless_infinite(const Num& x) { return std::isinf(x.value) ? Num::undecidable() : x; }

// For a formula that visits its terms either one or a vector at a time: these are over all the terms of a visit.

inline Num largest_of(const Num& x) { return x; }
inline double magnitude_of(const Num& x) { return std::abs(x.value); }

}  // namespace opdiff
