// What a kernel body needs in order to compile both as C++ and as CUDA.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define OPDIFF_HD __host__ __device__ __forceinline__
#else
#define OPDIFF_HD __attribute__((always_inline)) inline
#endif

// For a long or rare function, of which a GPU kernel needs only one copy. A CPU needs it inline to make vector code.
#ifdef __NVCC__
#define OPDIFF_SHARED __host__ __device__ __noinline__
#else
#define OPDIFF_SHARED OPDIFF_HD
#endif

// For a lambda whose arguments must stay in registers.
#define OPDIFF_INLINE __attribute__((always_inline))

// The generation of GPU whose instructions may be used, or 0.
#if defined(__NVCC__) && defined(__CUDA_ARCH__)
#define OPDIFF_PTX __CUDA_ARCH__
#else
#define OPDIFF_PTX 0
#endif

#if defined(__CUDA_ARCH__)
#define OPDIFF_UNROLL _Pragma("unroll")
#define OPDIFF_ROLLED _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define OPDIFF_UNROLL
#define OPDIFF_ROLLED
#else
#define OPDIFF_UNROLL _Pragma("GCC unroll 16")
#define OPDIFF_ROLLED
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

/// Calls `use(i)` for each i below Count, with no loop, so that arrays indexed by it can be registers.
template <int Count, class Use>
OPDIFF_HD void unrolled(const Use& use) {
  OPDIFF_UNROLL
  for (int i = 0; i < Count; ++i) use(i);
}

/// Divides any non-negative Index by a fixed positive one with a multiplication: GPUs have no integer divider.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(Index value) : value_(value) {
    if (value <= 1) return;
    // With 2^(bits-1) < value <= 2^bits, rounding the reciprocal up errs by under 1/value on any 63-bit dividend.
    bits_ = 64 - __builtin_clzll(value - 1);
    reciprocal_ = static_cast<std::uint64_t>(((__uint128_t{1} << (63 + bits_)) + value - 1) / value);
    // The same to 33 bits, less the leading one.
    narrow_reciprocal_ = static_cast<std::uint32_t>(((__uint128_t{1} << (32 + bits_)) + value - 1) / value);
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
    return static_cast<Index>(high >> (bits_ - 1));
  }

  /// In a third of the instructions, where the dividend and the divisor are below 2^31.
  OPDIFF_HD int divide_narrow(int dividend) const {
    const auto narrow = static_cast<std::uint32_t>(dividend);
#if OPDIFF_PTX
    const std::uint32_t high = __umulhi(narrow, narrow_reciprocal_);
#else
    const auto high = static_cast<std::uint32_t>((std::uint64_t{narrow} * narrow_reciprocal_) >> 32);
#endif
    return static_cast<int>((high + narrow) >> bits_);
  }

 private:
  Index value_ = 1;
  std::uint64_t reciprocal_ = 0;
  std::uint32_t narrow_reciprocal_ = 0;
  int bits_ = 0;
};

}  // namespace opdiff::kernels
