// What a kernel body needs in order to compile both as C++ and as CUDA.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define OPDIFF_HD __host__ __device__ __forceinline__
#else
#define OPDIFF_HD __attribute__((always_inline)) inline
#endif

#if defined(__CUDA_ARCH__)
#define OPDIFF_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define OPDIFF_UNROLL
#else
#define OPDIFF_UNROLL _Pragma("GCC unroll 16")
#endif

namespace opdiff::kernels {

using Index = std::int64_t;

// These take values, where std::min and std::max take references, which device code cannot bind to a constant.
OPDIFF_HD constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
OPDIFF_HD constexpr Index greater(Index a, Index b) { return a < b ? b : a; }
/// For a >= 0 and b > 0.
OPDIFF_HD constexpr Index ceil_div(Index a, Index b) { return a / b + (a % b != 0 ? 1 : 0); }
/// Whether 0 <= index < size.
OPDIFF_HD constexpr bool within(Index index, Index size) {
  return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(size);
}

/// Divides any non-negative Index by a fixed positive one with a multiplication: GPUs have no 64-bit divider.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(Index value) : value_(value) {
    if (value <= 1) return;
    // With 2^shift < value <= 2^(shift+1), rounding the reciprocal up errs by under 1/value on any 63-bit dividend.
    shift_ = 63 - __builtin_clzll(value - 1);
    reciprocal_ = static_cast<std::uint64_t>(((__uint128_t{1} << (64 + shift_)) + value - 1) / value);
  }

  OPDIFF_HD Index value() const { return value_; }
  OPDIFF_HD Index divide(Index dividend) const {
    if (value_ == 1) return dividend;
#ifdef __CUDA_ARCH__
    const std::uint64_t high = __umul64hi(dividend, reciprocal_);
#else
    const auto high =
        static_cast<std::uint64_t>((__uint128_t{reciprocal_} * static_cast<std::uint64_t>(dividend)) >> 64);
#endif
    return static_cast<Index>(high >> shift_);
  }

 private:
  Index value_ = 1;
  std::uint64_t reciprocal_ = 0;
  int shift_ = 0;
};

/// Adds to a float or double that any other thread may add to.
template <class A>
OPDIFF_HD void atomic_add(A* sum, A term) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, term);
#elif !defined(__CUDACC__)
  A seen;
  __atomic_load(sum, &seen, __ATOMIC_RELAXED);
  A next = seen + term;
  while (!__atomic_compare_exchange(sum, &seen, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) next = seen + term;
#endif
}

/// Adds to a sum that only steps of the same `Work::group` add to. A CPU runs a group on one thread, in order.
template <class A>
OPDIFF_HD void group_add(A* sum, A term) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, term);
#else
  *sum += term;
#endif
}

}  // namespace opdiff::kernels
