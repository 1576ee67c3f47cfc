// The element types, and the one place that switches on them.
#pragma once

#include <opdiff/plugin.hpp>

#include <cstring>
#include <type_traits>

#include "ops/kernels/core/portable.hpp"

namespace opdiff::kernels {

using plugin::Invalid;
using plugin::require;
using plugin::same;
using plugin::Sizes;

template <class To, class From>
OPDIFF_HD To with_bits_of(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

/// Storage only: it widens to float by itself, and `Half(x)` rounds a float to the nearest, ties to even.
struct Half {
  std::uint16_t bits;

  Half() = default;
  OPDIFF_HD explicit Half(float value) {
#if OPDIFF_PTX
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto word = with_bits_of<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    std::uint32_t rounded = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    // Below 2^-14 the spacing is 2^-24, as it is for floats just above 0.5, so an addition does the rounding.
    if (magnitude < 0x38800000U) rounded = with_bits_of<std::uint32_t>(std::fabs(value) + 0.5F) - 0x3f000000U;
    if (magnitude >= 0x47800000U) rounded = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    bits = static_cast<std::uint16_t>(rounded | ((word >> 16) & 0x8000U));
#endif
  }

  OPDIFF_HD operator float() const {
#if OPDIFF_PTX
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const std::uint32_t magnitude = bits & 0x7fffU;
    std::uint32_t word = (magnitude << 13) + (magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U);
    if (magnitude < 0x400U) word = with_bits_of<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return with_bits_of<float>(word | ((bits & 0x8000U) << 16));
#endif
  }
};

/// As Half.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  OPDIFF_HD explicit BFloat16(float value) {
#if OPDIFF_PTX >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto word = with_bits_of<std::uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>((is_nan ? word | 0x400000U : word + 0x7fffU + ((word >> 16) & 1U)) >> 16);
#endif
  }

  OPDIFF_HD operator float() const { return with_bits_of<float>(static_cast<std::uint32_t>(bits) << 16); }
};

template <class T>
concept ShortFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

/// The type that arithmetic on T is done in.
template <class T>
using Acc = std::conditional_t<std::is_same_v<T, double>, double, float>;

inline DLDataType acc_dtype(DLDataType dtype) { return dtype.bits == 64 ? plugin::kF64 : plugin::kF32; }
inline bool is_float(DLDataType dtype) { return dtype.code == kDLFloat || dtype.code == kDLBfloat; }

/// Calls `[&]<class T>() {...}` with the type of a floating-point dtype.
template <class Visitor>
void visit_float(DLDataType dtype, Visitor visitor) {
  if (same(dtype, plugin::kF32)) return visitor.template operator()<float>();
  if (same(dtype, plugin::kF64)) return visitor.template operator()<double>();
  if (same(dtype, plugin::kF16)) return visitor.template operator()<Half>();
  if (same(dtype, plugin::kBF16)) return visitor.template operator()<BFloat16>();
  throw Invalid("the dtype must be f64, f32, f16 or bf16");
}

/// The same with an unsigned integer of the dtype's size, for kernels that only move elements.
template <class Visitor>
void visit_bits(DLDataType dtype, Visitor visitor) {
  plugin::supported_if(dtype.bits >= 16, "no op moves elements of one byte");
  if (dtype.bits == 16) return visitor.template operator()<std::uint16_t>();
  if (dtype.bits == 32) return visitor.template operator()<std::uint32_t>();
  return visitor.template operator()<std::uint64_t>();
}

/// Reads i64 or i32 indices, choosing at run time so that the choice costs no second kernel.
struct Indices {
  const void* data;
  bool wide;

  OPDIFF_HD Index operator[](Index offset) const {
    return wide ? static_cast<const std::int64_t*>(data)[offset] : static_cast<const std::int32_t*>(data)[offset];
  }
};

}  // namespace opdiff::kernels
