// The error of a sum of n terms, added in any order. docs/numerics.md derives it, and says where the constants come
// from. The reference, the screens and the measured bounds of users' ops all take it from here.
#pragma once

#include <algorithm>
#include <cmath>

#include "harness/numerics/arithmetic.hpp"

namespace opdiff {

/// The rule's parts. `u` is the unit roundoff of the arithmetic, and `m` is M, the size of the partial sums.
namespace sum_error {

template <class Real>
Real of_rounding(double u, Real n, Real m) {
  return 4 * u * std::sqrt(n) * m;
}
/// `lag` is D, the furthest that a plain running sum strays.
template <class Real>
Real of_leaning(Real lag) {
  return 4 * lag;
}
/// Tensor cores truncate as they add.
template <class Real>
Real of_truncation(double u, Real n, Real m) {
  return u * n * m / 4;
}
/// The textbook's bound. `magnitudes` is the sum of the terms' absolute values.
template <class Real>
Real at_worst(double u, Real n, Real magnitudes) {
  return 2 * u * n * magnitudes;
}
/// `spread` is the largest sqrt(n) * M of the whole output.
template <class Real>
Real of_transform(double u, Real spread) {
  return 32 * u * spread;
}
template <class Real>
Real of_tf32(Real m) {
  return 8 * 0x1p-11 * m;
}
template <class Real>
Real of_stored_parts(DType storage, Real m) {
  return 4 * format_of(storage).roundoff * m;
}

}  // namespace sum_error

inline bool tensor_cores_may_run(const Arithmetic& arithmetic) {
  return is_half(arithmetic.storage) || arithmetic.allows(kTf32);
}

/// The rule for one sum.
template <class Real>
struct SumRule {
  const Arithmetic& arithmetic;
  Real n;
  bool products = false;     ///< A kernel may give its terms to a GEMM.
  bool convolution = false;  ///< A kernel may compute it by FFT or Winograd's method.

  /// Whether one of these allowances is granted, and bears on this sum.
  bool under(Allowances any) const {
    const Allowances relevant =
        kHalfIntermediates | kHalfAccumulate | (products ? kTf32 : 0) | (convolution ? kTransform : 0);
    return arithmetic.allows(any & relevant);
  }
  bool in_halves() const { return under(kHalfIntermediates | kHalfAccumulate); }

  /// Apart from underflow, and from the terms' own errors.
  Real error(Real m, Real lag, Real magnitudes) const {
    using namespace sum_error;
    const double u = format_of(arithmetic.accumulator()).roundoff;
    Real error = 0;
    if (under(kTransform)) error = of_transform(u, std::max<Real>(arithmetic.spread, std::sqrt(n) * m));
    if (arithmetic.worst_case) {
      error += at_worst(u, n, magnitudes);
    } else if (n > 1 || products) {
      error += (under(kTransform) ? 0 : of_rounding(u, n, m)) + of_leaning(lag);
      if (products && tensor_cores_may_run(arithmetic)) error += of_truncation(arithmetic.u, n, m);
    }
    if (under(kTf32)) error += of_tf32(m);
    if (under(kHalfIntermediates)) error += of_stored_parts(arithmetic.storage, m);
    return error;
  }

  /// What underflow may lose: of partial sums that are kept in 16 bits, and of the terms.
  Real underflow_of_parts() const { return in_halves() ? std::sqrt(n) * format_of(arithmetic.storage).subnormal : 0; }
  Real underflow_of_terms() const { return n * arithmetic.tiny; }
};

}  // namespace opdiff
