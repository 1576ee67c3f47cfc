// The rules of the allowances that bear only on quantized products. docs/products.md derives them.
#pragma once

#include <span>
#include <vector>

#include "harness/numerics/arithmetic.hpp"

namespace opdiff {

/// `fp8_accumulate` and `fp8_accumulate_promoted`, for a sum of products of codes. Add the terms in index order.
class ShortAccumulator {
 public:
  ShortAccumulator(DType left, DType right) : left_(left), right_(right) {}
  /// Whether factors of these dtypes could meet one.
  static bool takes(DType left, DType right);

  void add(double left, double right, double scale) {
    if (acts_) record(left, right, scale);
  }
  /// 0 unless one of the allowances is granted.
  double error() const;

 private:
  struct Term {
    double product;
    double aligned_as;  // The product, with a subnormal factor counted as the smallest normal one.
    double scale;
  };

  void record(double left, double right, double scale);
  double error_in_chains_of(std::size_t length) const;

  DType left_;
  DType right_;
  bool acts_ = current_arithmetic.allows(kFp8Accumulate | kFp8AccumulatePromoted);
  std::vector<Term> terms_;
};

/// `int8_activations`, for one row of activations times one row of weights. Add the terms in index order.
class RoundedActivations {
 public:
  void add(double activation, double code, double zero_point, double scale) {
    if (acts_) terms_.push_back({activation, (code - zero_point) * scale, code * scale});
  }
  /// 0 unless the allowance is granted. It is infinite if an activation is not finite, since no integer is.
  double error() const;

 private:
  struct Term {
    double activation;
    double weight;
    double without_zero_point;
  };

  double error_in_blocks_of(std::size_t length, double Term::*factor) const;

  bool acts_ = current_arithmetic.allows(kInt8Activations);
  std::vector<Term> terms_;
};

}  // namespace opdiff
