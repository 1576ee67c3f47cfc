// A vector of bounded numbers. A formula that is generic in its number type runs on these as vector code.
#pragma once

#include "harness/numerics/bounded.hpp"

namespace opdiff {

/// A lane follows the rules of Num for ordinary numbers, in cases that are not f64 and under no allowance but `tf32`,
/// `half_operands` and `half_intermediates`. Wherever more than that could matter (NaN, a value near overflow, a pole,
/// a branch that is nearly open) it turns to NaN, which stays, and leaves the element to the scalar reference.
struct NumVector {
  static constexpr int kLanes = 256;
  /// So far below overflow that no formula's guard against it can apply.
  static constexpr double kLargest = 0x1p100;

  /// What a lane makes of a number's value.
  static double known_value(const Num& number) {
    return std::abs(number.value) + number.bound <= kLargest ? number.value : std::numeric_limits<double>::quiet_NaN();
  }

  /// Its lanes are yet to be written.
  struct Blank {
    int count;
  };
  explicit NumVector(Blank blank) : count(blank.count) {}
  /// In every lane.
  NumVector(const Num& number);
  template <class T>
  requires std::is_arithmetic_v<T> NumVector(T number) : NumVector(Num(number)) {}

  // Only an argument that is a NumVector finds these, so they add no ambiguity to formulas on Num.
  friend NumVector operator+(const NumVector& a, const NumVector& b);
  friend NumVector operator-(const NumVector& a, const NumVector& b);
  friend NumVector operator*(const NumVector& a, const NumVector& b);
  friend NumVector operator/(const NumVector& a, const NumVector& b);
  friend NumVector operator-(const NumVector& a);
  friend NumVector abs(const NumVector& a);
  friend NumVector without_bound(const NumVector& a);
  friend NumVector stored(const NumVector& x);
  friend NumVector staged(const NumVector& x);
  /// 1 or 0, for `select`.
  friend NumVector less(const NumVector& a, const NumVector& b);
  friend NumVector select(const NumVector& condition, const NumVector& if_yes, const NumVector& if_no);
  friend NumVector either(const NumVector& a, const NumVector& b);
  friend NumVector max(const NumVector& a, const NumVector& b);
  friend NumVector min(const NumVector& a, const NumVector& b);

  friend NumVector exp(const NumVector& x);
  friend NumVector log(const NumVector& x);
  friend NumVector log1p(const NumVector& x);
  friend NumVector tanh(const NumVector& x);
  friend NumVector erf(const NumVector& x);
  friend NumVector sqrt(const NumVector& x);
  friend NumVector rsqrt(const NumVector& x);
  friend NumVector pow(const NumVector& base, const NumVector& exponent);

  friend NumVector masked(const NumVector& grad);
  friend NumVector unless_nan(const NumVector& x, const NumVector& /*grad*/, const NumVector& otherwise) {
    return otherwise.widened_as(masked(x));
  }
  friend NumVector unless_infinite(const NumVector& x) { return x; }

  /// The largest value, as if exact. Undecidable if a lane is NaN.
  friend Num largest_of(const NumVector& x);
  /// The sum of the absolute values.
  friend double magnitude_of(const NumVector& x);

  void set(int lane, const Num& number);
  /// With the bounds of `other` added.
  NumVector widened_as(const NumVector& other) const;

  int count;
  alignas(64) double value[kLanes];
  alignas(64) double bound[kLanes];
};

}  // namespace opdiff
