// A sum whose bound holds for any order of addition.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "harness/numerics/bounded.hpp"
#include "harness/numerics/independent_errors.hpp"
#include "harness/numerics/sum_rule.hpp"

namespace opdiff {

struct NumVector;

/// Add the terms in index order. `total` may be taken at any point, as a running sum does.
class Sum {
 public:
  /// `transform` applies to the sums of a convolution alone.
  enum class Kind : std::uint8_t { plain, convolution };

  explicit Sum(Kind kind = Kind::plain) : kind_(kind) {}

  void add(const Num& term);
  /// Each lane in turn, for a screen.
  template <std::same_as<NumVector> Terms>
  void add(const Terms& terms) {
    add_lanes(terms.value, terms.bound, terms.count);
  }

  /// A term whose error comes from roundings of its own, so that the terms' errors do not simply add up. It is
  /// `factor` times what was rounded.
  void add_independent(const Num& term, const Num& factor);
  void add_independent(const Num& term) { add_independent(term, term); }

  /// A term of a contraction, which a kernel may give to a GEMM, with tensor cores or TF32. Elsewhere add(a * b).
  void add_product(const Num& a, const Num& b) {
    products_ = true;
    const double term = a.value * b.value;
    if (ordinary_ && a.bound + b.bound == 0 && std::abs(term) <= kLargestF32) [[likely]] {
      if (integers_) integers_ = a.value == std::trunc(a.value) && b.value == std::trunc(b.value);
      ++count_;
      running_float_ += static_cast<float>(term);
      totals_.add(term, running_float_);
    } else {
      add_any_product(a, b);
    }
  }

  /// The same, where `rounded` has an error as `add_independent` takes them. That of `factor` counts at its worst.
  void add_product_by_rounded(const Num& factor, const Num& rounded);

  /// A term that is zero times `factor`, as at a padded position. Some kernels skip it and others multiply, so a
  /// factor that is not finite leaves the sum undecidable.
  void add_zero_times(const Num& factor) { undecidable_ = undecidable_ || !factor.is_finite(); }

  /// For use in further arithmetic.
  Num total() const;
  /// For a sum that is itself an output element. Of small enough integers, it is exact.
  Num as_output() const;
  /// Under `transform`, the sqrt(n) * M whose error reaches the output's other elements; otherwise 0.
  double spread() const;
  /// How many times a stride of 0 seems to repeat each term.
  double copies() const { return std::max(std::min(first_terms_, current_arithmetic.repeats), 1.0); }

 private:
  static constexpr double kLargestF32 = 0x1.fffffep127;

  template <class Real>
  struct Totals {
    Real sum = 0;
    Real squares = 0;     // Q
    Real magnitudes = 0;  // The most that any partial sum can be.
    Real peak = 0;        // P
    Real lag = 0;         // D

    void add(Real term, double running) {
      sum += term;
      squares += term * term;
      magnitudes += std::abs(term);
      peak = std::max(peak, std::abs(sum));
      lag = std::max(lag, std::abs(running - sum));
    }
  };

  void add_any_product(const Num& a, const Num& b);
  double error_of_terms() const;
  void add_finite(long double term);
  void add_lanes(const double* values, const double* bounds, int count);
  template <class Real>
  SumRule<Real> rule() const;
  // M
  template <class Real>
  Real size_of_partial_sums(const Totals<Real>& totals) const;
  // In some order of addition.
  template <class Real>
  bool may_overflow(const Totals<Real>& totals, Real m) const;
  template <class Real>
  Num total_of(const Totals<Real>& totals) const;

  Totals<double> totals_;
  Totals<long double> extended_totals_;
  // Of the terms from `add_independent`, whose errors may lean with either sign.
  IndependentErrors along_terms_;
  IndependentErrors along_factors_;
  double running_ = 0;       // The plain running sum, in the accumulator's type.
  float running_float_ = 0;  // In its place in an ordinary sum, where conversions would be most of a term's time.
  double carried_ = 0;       // The other terms' own bounds.
  double non_finite_ = 0;    // The sum of the terms that are NaN or infinite.
  double first_term_ = 0;    // The first that is not 0, and how often it has come. They are kept only if inputs repeat.
  double first_terms_ = 0;
  std::int64_t count_ = 0;
  Kind kind_;
  bool ordinary_ =
      !current_arithmetic.extended() && !current_arithmetic.allows(kHalfAccumulate) && current_arithmetic.repeats == 1;
  bool products_ = false;
  bool integers_ = true;
  bool undecidable_ = false;
};

}  // namespace opdiff
