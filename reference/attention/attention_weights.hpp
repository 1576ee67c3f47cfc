// Attention's sums of weights times inputs. The weights are computed, so each has an error. Added up at their worst,
// those would outgrow the sum by the root of the number of keys, so they are kept apart from the weights' values.
#pragma once

#include "harness/numerics/sum.hpp"

namespace opdiff {

/// That of the rounding which `half_operands` allows, or else 0.
inline double operand_roundoff() {
  return current_arithmetic.allows(kHalfOperands) ? format_of(current_arithmetic.storage).roundoff : 0;
}

// The rules that the reference and its screen both follow.

/// A score with a wider bound than this keeps it. Interval arithmetic then says more than the size of its error does.
inline constexpr double kWidestDrift = 2;

/// The relative error of a factor that `half_operands` lets a kernel round, and that has been through `roundings`.
inline ErrorSize operand_error(int roundings) { return {operand_roundoff(), roundings * operand_roundoff()}; }
/// Where probabilities are stored, they are so before and after the division.
inline int roundings_of_probability() { return current_arithmetic.allows(kHalfIntermediates) ? 3 : 1; }
/// Those of its probability, and one of its own.
inline int roundings_of_score_gradient() { return roundings_of_probability() + 1; }

/// Of exp(x), relative, for this error in x.
ErrorSize growth_by(const ErrorSize& error);
/// Relative, of a softmax's total whose logarithm has this bound. A kernel may sum the weights as they were rounded.
inline ErrorSize error_of_total(double bound) {
  return growth_by(ErrorSize::of_sum(bound)) + ErrorSize::of_sum(operand_roundoff());
}

/// A probability, or the gradient of a score.
struct Weight {
  Num value;        ///< Exact, unless a kernel may have lost it.
  ErrorSize own;    ///< Among equal weights, it follows their sign.
  ErrorSize added;  ///< It has nothing to do with the weight's sign.

  /// Of the result of a few steps.
  static Weight of(const Num& number);
  /// As a factor of a product, which `half_operands` lets a kernel round. It may have been through `roundings` of them,
  /// and have been as small as `scale` times its value.
  Weight as_operand(int roundings, double scale = 1) const;
  /// Times a factor with an error of its own.
  Weight times(const Num& factor) const;
  /// What an infinite factor gives depends on whether the weight could be 0, or have the other sign.
  Num against(const Num& factor) const {
    return std::isfinite(factor.value) ? value : value.widened(own.worst + added.worst);
  }
};

/// The value alone, of a number that no kernel can have lost. Any other stays as it is.
Num exact_part(const Num& number);
/// The bound that `exact_part` leaves out.
inline double bound_part(const Num& number) { return number.is_finite() ? number.bound - exact_part(number).bound : 0; }

class WeightedSum {
 public:
  void add(const Weight& weight, const Num& factor);
  /// For a key that the row cannot see. Kernels may skip it, or multiply it by 0.
  void add_hidden(const Weight& weight, const Num& factor);

  /// As if the weights were exact.
  Num of_exact_weights() const { return sum_.total(); }
  ErrorSize error_as_term() const { return own_.as_term(copies()) + added_.as_term(copies()); }
  double copies() const { return sum_.copies(); }
  /// `shared` is what the errors that all weights have in common do to the sum.
  Num total(const ErrorSize& shared = {}) const;

 private:
  Sum sum_;
  IndependentErrors own_;
  IndependentErrors added_;
};

}  // namespace opdiff
