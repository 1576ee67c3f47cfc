// From a measurement to a bounded number. docs/your-kernel.md gives the rule.
#pragma once

#include "harness/numerics/bounded.hpp"
#include "harness/user_ops/measure.hpp"

namespace opdiff {

class MeasuredBound {
 public:
  /// `leans`: the inputs are so alike that a sum's rounding errors may all go one way.
  MeasuredBound(Measurement found, DType output, DType computed_in, bool leans);

  /// Under the arithmetic that is in force.
  Num at(std::size_t position) const;
  /// For an output that the schema calls exact: the inputs' nudges have no say.
  Num exact_at(std::size_t position) const;
  const std::vector<double>& values() const { return found_.value; }
  /// False if the run in f32 gave values that f32 cannot hold, and so shows less than a kernel's rounding.
  bool computes_in_single() const;

 private:
  double magnitude(std::size_t i) const;
  double terms(std::size_t i) const { return std::max(found_.terms[i], usual_terms_); }
  double own_error(std::size_t i) const;
  /// In units of roundoff.
  double modelled_error(std::size_t i) const;
  double unexplained_error() const;

  Measurement found_;
  DType output_;
  bool in_double_;
  bool leans_;
  double usual_terms_;
  double usual_sensitivity_;
  double largest_ = 0;
  double unexplained_ = 0;
};

}  // namespace opdiff
