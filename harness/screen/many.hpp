// Many bounded numbers at once. A formula that is generic in its number type runs on these as vector code.
#pragma once

#include "harness/core/bounded.hpp"

namespace opdiff {

/// A lane follows the rules of Num for ordinary numbers, in cases that are not f64 and under no allowance but `tf32`
/// and `half_intermediates`. Wherever more than that could matter (NaN, a value near overflow, a pole, a branch that
/// is nearly open) it turns to NaN, which stays, and leaves the element to the scalar reference.
struct Many {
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
  explicit Many(Blank blank) : count(blank.count) {}
  /// In every lane.
  Many(const Num& number);
  template <class T>
  requires std::is_arithmetic_v<T> Many(T number) : Many(Num(number)) {}

  // Only an argument that is a Many finds these, so they add no ambiguity to formulas on Num.
  friend Many operator+(const Many& a, const Many& b);
  friend Many operator-(const Many& a, const Many& b);
  friend Many operator*(const Many& a, const Many& b);
  friend Many operator/(const Many& a, const Many& b);
  friend Many operator-(const Many& a);
  friend Many abs(const Many& a);
  friend Many without_bound(const Many& a);
  friend Many stored(const Many& x);
  friend Many staged(const Many& x);
  /// 1 or 0, for `select`.
  friend Many less(const Many& a, const Many& b);
  friend Many select(const Many& condition, const Many& if_yes, const Many& if_no);
  friend Many either(const Many& a, const Many& b);
  friend Many max(const Many& a, const Many& b);
  friend Many min(const Many& a, const Many& b);

  friend Many exp(const Many& x);
  friend Many log(const Many& x);
  friend Many log1p(const Many& x);
  friend Many tanh(const Many& x);
  friend Many erf(const Many& x);
  friend Many sqrt(const Many& x);
  friend Many rsqrt(const Many& x);
  friend Many pow(const Many& base, const Many& exponent);

  void set(int lane, const Num& number);
  /// 0 in each lane that is not NaN.
  Many zeroed() const;
  /// With the bounds of `other` added.
  Many widened_as(const Many& other) const;
  /// The largest value, as if exact. Undecidable if a lane is NaN.
  Num highest() const;
  /// The sum of the absolute values.
  double magnitude() const;

  int count;
  alignas(64) double value[kLanes];
  alignas(64) double bound[kLanes];
};

}  // namespace opdiff
