// Sums in a screen, under the rule of harness/numerics/sum_rule.hpp.
#pragma once

#include "harness/screen/num_vector.hpp"

namespace opdiff {

/// For a given number of terms, the rule is linear in M and D.
struct SumCoefficients {
  double per_m;
  double per_lag;
  double least;
  double most_squares;  ///< Past this Q, some order of addition might overflow.
  double exact_below;   ///< Up to this Q, a sum of integers might be exact.

  static SumCoefficients of(std::int64_t terms, bool products);
};

/// A sum in each lane.
class SumVector {
 public:
  void add(const NumVector& terms);
  /// As Sum::add_independent. A sum takes all its terms one way or the other.
  void add_independent(const NumVector& terms, const NumVector& factors);
  NumVector total() const;
  /// As Sum::as_output, but it takes every total that is a small integer to be exact.
  NumVector as_output() const;

  struct Totals {
    alignas(64) double sum[NumVector::kLanes];
    double squares[NumVector::kLanes];
    double peak[NumVector::kLanes];
    double running[NumVector::kLanes];
    double lag[NumVector::kLanes];
    double carried[NumVector::kLanes];
    // Of the bounds of independent terms: their squares, their sums with each sign, and the peak of those.
    double bound_squares[NumVector::kLanes];
    double along_terms[NumVector::kLanes];
    double along_factors[NumVector::kLanes];
    double bound_peak[NumVector::kLanes];
  };

 private:
  NumVector finished(bool as_output) const;

  Totals totals_{};
  int lanes_ = NumVector::kLanes;
  std::int64_t count_ = 0;
  bool independent_ = false;
};

/// The coefficients of each of a row of sums, which differ in their numbers of terms.
class RowRules {
 public:
  RowRules(const std::vector<std::int64_t>& terms, bool products);

  /// Bounds from the sums and their Q alone. They are lower than the reference's, which also knows P and D. A sum that
  /// might overflow becomes NaN.
  void bound(double* sums, const float* squares, double* bounds) const;

 private:
  std::vector<double> per_m_;
  std::vector<double> least_;
  SumCoefficients longest_;
  double shrinkage_;
};

}  // namespace opdiff
