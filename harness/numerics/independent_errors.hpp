// Errors that come from separate roundings, and so add up as the root of their number. docs/numerics.md has the rule.
#pragma once

#include <algorithm>
#include <cmath>

#include "harness/numerics/arithmetic.hpp"

namespace opdiff {

/// The size of an error, both ways.
struct ErrorSize {
  /// A bound is this many typical errors. That is over 6 standard deviations of a rounding error.
  static constexpr double kTypicalInBound = 4;

  double typical = 0;  ///< Of one rounding, half an ulp. These add in quadrature.
  double worst = 0;    ///< These add up.

  /// Of a bound that is already statistical, as a sum's is.
  static ErrorSize of_sum(double bound) { return {bound / kTypicalInBound, bound}; }
  /// Of a bound that is a few roundings at their worst, or the whole ulp of `stored`.
  static ErrorSize of_steps(double bound) { return {bound / 2, bound}; }

  double bound() const { return current_arithmetic.worst_case ? worst : std::min(worst, kTypicalInBound * typical); }

  friend ErrorSize operator+(const ErrorSize& a, const ErrorSize& b) {
    return {std::hypot(a.typical, b.typical), a.worst + b.worst};
  }
  friend ErrorSize operator*(const ErrorSize& error, double factor) {
    return {error.typical * std::abs(factor), error.worst * std::abs(factor)};
  }
};

/// The errors that a sum's terms bring with them.
class IndependentErrors {
 public:
  /// A term's error is `error` times `factor`. Equal values round alike, so errors may also all follow its sign.
  void add(const ErrorSize& error, double factor) {
    const double typical = error.typical * factor;
    leaning_ += typical;
    peak_ = std::max(peak_, std::abs(leaning_));
    squares_ += static_cast<long double>(typical) * typical;
    worst_ += error.worst * std::abs(factor);
  }

  bool empty() const { return worst_ == 0; }
  /// Where each term comes `copies` times, so does its error.
  ErrorSize total(double copies) const {
    return {std::hypot(peak_, static_cast<double>(std::sqrt(squares_ * copies))), worst_};
  }
  /// For a total that is in turn a term of another sum, where its leaning will be counted again.
  ErrorSize as_term(double copies) const {
    return {std::max(peak_, static_cast<double>(std::sqrt(squares_ * copies))), worst_};
  }

 private:
  long double squares_ = 0;  // A double would overflow or underflow in f64 cases.
  double leaning_ = 0;
  double peak_ = 0;
  double worst_ = 0;
};

}  // namespace opdiff
