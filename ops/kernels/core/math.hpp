// Functions for which a GPU has a form that is as good as its callers need, and much shorter than the library's.
#pragma once

#include "ops/kernels/core/dtype.hpp"

namespace opdiff::kernels {

/// To 2 ulp. A GPU gives 0 for a subnormal result.
OPDIFF_HD float power_of_two(float x) {
#if OPDIFF_PTX
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::exp2(x);
#endif
}

/// exp(a - b), for a result of type T. With 16-bit data the library's exp would be most of a GPU's time. Scaling the
/// difference instead errs by as little as one more rounding of the subtraction.
template <class T>
OPDIFF_HD Acc<T> exp_of_difference(Acc<T> a, Acc<T> b) {
#ifdef __CUDA_ARCH__
  if constexpr (ShortFloat<T>) return power_of_two((a - b) * 1.44269504F);
#endif
  return std::exp(a - b);
}

/// The standard normal distribution function.
template <class A>
OPDIFF_HD A normal_cdf(A x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<A, float>) {
    // log2 of the tail's mass, as a polynomial in |x| that was fitted for the least absolute error in the mass: 1e-8.
    // It falls without end, so the far tail is 0.
    constexpr float kFactors[] = {-2.83504551e-06F, 3.93790069e-05F, -0.000186185338F,
                                  -0.000136926537F, 0.00706341024F,  -0.0524961725F,
                                  -0.45920819F,     -1.15110517F,    -1};
    float exponent = kFactors[0];
    unrolled<sizeof kFactors / sizeof(float) - 1>(
        [&](int i) { exponent = std::fma(exponent, std::fabs(x), kFactors[i + 1]); });
    const float tail = power_of_two(exponent);
    return x < 0 ? tail : 1 - tail;
  }
#endif
  return (1 + std::erf(x * A(0.70710678118654752))) / 2;
}

/// Its slope, to an absolute error of about one rounding at 1.
template <class A>
OPDIFF_HD A normal_density(A x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<A, float>) return power_of_two(std::fma(x * x, -0.72134752F, -1.32574806F));
#endif
  return A(0.39894228040143268) * std::exp(x * x / -2);
}

template <class A>
OPDIFF_SHARED A power(A base, A exponent) {
  return std::pow(base, exponent);
}

}  // namespace opdiff::kernels
