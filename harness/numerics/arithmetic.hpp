// What a right kernel's arithmetic is assumed to be. Bounded numbers take their rounding errors from it.
#pragma once

#include "harness/numerics/allowance.hpp"
#include "harness/numerics/encoding.hpp"

namespace opdiff {

struct Arithmetic {
  DType storage = DType::f64;
  DType saved = DType::f64;    ///< What `stored` goes through: `storage`, unless the op keeps such values wider.
  DType working = DType::f64;  ///< 16-bit kernels are expected to compute in f32.
  double u = 0x1p-53;          ///< The working type's unit roundoff.
  double tiny = 0x1p-1022;     ///< Its smallest normal number: what an underflow may lose.
  double largest = 0x1.fffffffffffffp1023;
  Allowances allowed = 0;  ///< Only those that mean something for `storage`.
  bool worst_case = false;
  double repeats = 1;  ///< The most times that a stride of 0 repeats an element of an input.

  /// For `transform`, the largest sqrt(n) * M of the output's sums: see Sum::spread.
  double spread = 0;

  static Arithmetic of(DType storage, Allowances granted = 0, bool worst_case = false);

  bool allows(Allowances any) const { return (allowed & any) != 0; }
  DType accumulator() const { return allows(kHalfAccumulate) ? storage : working; }
  /// A double is no better than the kernel, so values are computed in long double.
  bool extended() const { return working == DType::f64; }
};

/// The allowances that can change a bound in this dtype.
Allowances allowances_for(DType storage);

/// In force on this thread. It is ambient so that a reference reads as its formula.
inline constinit thread_local Arithmetic current_arithmetic;

class ArithmeticScope {
 public:
  explicit ArithmeticScope(const Arithmetic& arithmetic) : outer_(current_arithmetic) {
    current_arithmetic = arithmetic;
  }
  ~ArithmeticScope() { current_arithmetic = outer_; }
  ArithmeticScope(const ArithmeticScope&) = delete;
  ArithmeticScope& operator=(const ArithmeticScope&) = delete;

 private:
  Arithmetic outer_;
};

}  // namespace opdiff
