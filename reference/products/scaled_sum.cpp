#include "reference/products/scaled_sum.hpp"

namespace opdiff {

void ScaledSum::PartialSums::add(double term) {
  sum += term;
  peak = std::max(peak, std::abs(sum));
  squares += term * term;
}

void ScaledSum::set_scales(double left, double right, double global) {
  left_scale_ = left * global;
  right_scale_ = right;
  most_scaling_ = least_scaling_ = 1;
  for (const double scale : {left, right, global}) {
    most_scaling_ *= std::max(1.0, std::abs(scale));
    least_scaling_ *= std::min(1.0, std::abs(scale));
  }
  // An infinite scale makes NaN of a zero code, but not of its block's sum. A NaN scale makes NaN of any term.
  undecidable_ = undecidable_ || !std::isfinite(left_scale_ * right_scale_);
}

void ScaledSum::add(double left, double right, double zero_point) {
  current_arithmetic.extended() ? add_in<long double>(left, right, zero_point)
                                : add_in<double>(left, right, zero_point);
}

template <class Real>
void ScaledSum::add_in(double left, double right, double zero_point) {
  const Real a = static_cast<Real>(left) * left_scale_;
  const Real b = (static_cast<Real>(right) - zero_point) * right_scale_;
  if (!std::isfinite(a * b)) {
    // An infinity turns into NaN if its other factor underflows, or if the zero point's share is taken from it.
    const double least_factor = least_scaling_ * std::min({1.0, std::abs(left), std::abs(right)});
    undecidable_ = undecidable_ || zero_point != 0 || least_factor < current_arithmetic.tiny;
    // Nor need a code less its zero point come to exactly 0.
    const bool is_open = std::isinf(left) && zero_point != 0;
    return sum_.add(is_open ? Num::undecidable() : Num::exact(static_cast<double>(a * b)));
  }
  ++count_;
  reach_ += most_scaling_ * (1 + std::abs(left)) * (1 + std::abs(right) + std::abs(zero_point));
  if (!(reach_ <= current_arithmetic.largest)) return;
  terms_.add(a * b);
  if (zero_point != 0) zero_points_.add(a * zero_point * right_scale_);
  if (current_arithmetic.allows(kHalfOperands)) return add_rounded(Num::within(a, 0), Num::within(b, 0));
  sum_.add_product(Num::within(a, 0), Num::within(b, 0));
}

// A kernel dequantizes to 16 bits, and gives that to an ordinary GEMM.
void ScaledSum::add_rounded(const Num& left, const Num& right) {
  const Num rounded = stored(right);
  if (!both_quantized_ || left.value == 0) return sum_.add_product_by_rounded(left, rounded);
  const double from_left = stored(left).bound * std::abs(right.value / left.value);
  sum_.add_product_by_rounded(left, right.widened(std::hypot(rounded.bound, from_left)));
}

Num ScaledSum::total() const {
  const Arithmetic& arithmetic = current_arithmetic;
  const Num sum = sum_.total();
  if (sum.is_nan()) return sum;
  if (undecidable_ || !(reach_ <= arithmetic.largest)) return Num::undecidable();

  // Three scales and a zero point are a rounding each, and so a chance to underflow.
  constexpr double kSteps = 4;
  double error = kSteps * (arithmetic.u * terms_.size() + arithmetic.tiny * reach_);
  // Narrow factors go to tensor cores whatever the result's dtype.
  if (both_quantized_ && !arithmetic.extended() && !tensor_cores_may_run(arithmetic)) {
    error += sum_error::of_truncation(arithmetic.u, count_, terms_.size());
  }
  // The zero points' share may be in the sum of the codes, and then in a sum of its own that is taken off.
  const double share = zero_points_.size();
  error +=
      2 * (sum_error::of_rounding(arithmetic.u, count_, share) + sum_error::of_truncation(arithmetic.u, count_, share));
  if (arithmetic.allows(kHalfIntermediates)) error += 2 * format_of(arithmetic.storage).roundoff * share;
  return sum.widened(error);
}

}  // namespace opdiff
