// A sum of (left * left scale) * ((right - zero point) * right scale), whose scales change now and then.
#pragma once

#include "harness/numerics/sum.hpp"

namespace opdiff {

/// A kernel may apply the scales to the factors, to a block's sum or to each other, and may take the zero points'
/// share off afterwards. The bound holds for each of these.
class ScaledSum {
 public:
  /// `both_quantized` is false where the left factors are ordinary floats, which have no scale.
  explicit ScaledSum(bool both_quantized) : both_quantized_(both_quantized) {}

  /// For the terms that follow.
  void set_scales(double left, double right, double global = 1);
  void add(double left, double right, double zero_point = 0);
  void add_bias(const Num& bias) { sum_.add(bias); }

  Num total() const;

 private:
  struct PartialSums {
    double sum = 0;
    double peak = 0;
    double squares = 0;

    void add(double term);
    double size() const { return std::hypot(peak, std::sqrt(squares)); }  // M
  };

  template <class Real>
  void add_in(double left, double right, double zero_point);
  void add_rounded(const Num& left, const Num& right);

  bool both_quantized_;
  double left_scale_ = 1;  // The product of two f32 scales, which is exact.
  double right_scale_ = 1;
  double most_scaling_ = 1;  // The largest and the smallest product of some of the scales.
  double least_scaling_ = 1;
  double reach_ = 0;  // The most that any order makes of a value, or magnifies what underflowed.
  double count_ = 0;
  bool undecidable_ = false;
  Sum sum_;
  PartialSums terms_;
  PartialSums zero_points_;
};

}  // namespace opdiff
