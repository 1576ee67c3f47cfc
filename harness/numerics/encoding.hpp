// Conversion between an element's bits and double.
#pragma once

#include "harness/numerics/narrow_floats.hpp"

namespace opdiff {

namespace detail {

// Rounds once, to nearest even. Going through float would round twice.
template <int FractionBits>
OPDIFF_PORTABLE std::uint64_t narrow_to_16_bits(double value) {
  constexpr int kTopExponent = (1 << (15 - FractionBits)) - 1;
  constexpr std::uint64_t kInfinity = std::uint64_t{kTopExponent} << FractionBits;
  constexpr std::uint64_t kOne = 1;
  const auto bits = same_bits<std::uint64_t>(value);
  const std::uint64_t sign = bits >> 63 << 15;
  if (value != value) return sign | kInfinity | kOne << (FractionBits - 1);
  const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023 + kTopExponent / 2;
  if (exponent >= kTopExponent) return sign | kInfinity;
  const int dropped = 52 - FractionBits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 54) return sign;
  const std::uint64_t significand = (bits & ((kOne << 52) - 1)) | kOne << 52;
  const std::uint64_t kept = (significand + (kOne << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
  return sign | ((exponent < 1 ? 0 : static_cast<std::uint64_t>(exponent - 1) << FractionBits) + kept);
}

OPDIFF_PORTABLE double widen_f16(std::uint64_t bits) {
  const std::uint64_t exponent = bits >> 10 & 31;
  const std::uint64_t fraction = bits & 1023;
  if (exponent == 0) return static_cast<double>(fraction) * ((bits & 0x8000) != 0 ? -0x1p-24 : 0x1p-24);
  return same_bits<double>(bits >> 15 << 63 | (exponent == 31 ? 0x7FF : exponent + 1008) << 52 | fraction << 42);
}

}  // namespace detail

/// The bits of `value` rounded to the type. For an integer type, `value` must be in its range.
OPDIFF_PORTABLE std::uint64_t encode(DType dtype, double value) {
  switch (dtype) {
    case DType::f64:
      return same_bits<std::uint64_t>(value);
    case DType::f32:  // Processors differ in the NaN that a conversion gives.
      if (value != value) return same_bits<std::uint64_t>(value) >> 63 << 31 | 0x7FC00000U;
      return same_bits<std::uint32_t>(static_cast<float>(value));
    case DType::f16:
      return detail::narrow_to_16_bits<10>(value);
    case DType::bf16:
      return detail::narrow_to_16_bits<7>(value);
    case DType::i64:
      return static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
    case DType::i32:
      return static_cast<std::uint32_t>(static_cast<std::int64_t>(value));
    case DType::e4m3:
    case DType::e5m2:
    case DType::e4m3fnuz:
    case DType::e5m2fnuz:
    case DType::e2m1:
      return detail::encode_narrow(dtype, value);
    case DType::e8m0:
      return detail::encode_e8m0(value);
    case DType::i8:
    case DType::u8:
      return static_cast<std::uint8_t>(static_cast<std::int64_t>(value));
    case DType::i4:
    case DType::u4:
      return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) & 15U;
    case DType::boolean:
      break;
  }
  return value != 0 ? 1 : 0;
}

OPDIFF_PORTABLE double decode(DType dtype, std::uint64_t bits) {
  switch (dtype) {
    case DType::f64:
      return same_bits<double>(bits);
    case DType::f32:
      return same_bits<float>(static_cast<std::uint32_t>(bits));
    case DType::f16:
      return detail::widen_f16(bits);
    case DType::bf16:
      return same_bits<float>(static_cast<std::uint32_t>(bits << 16));
    case DType::i32:
      return static_cast<std::int32_t>(bits);
    case DType::e4m3:
    case DType::e5m2:
    case DType::e4m3fnuz:
    case DType::e5m2fnuz:
    case DType::e2m1:
      return detail::decode_narrow(dtype, bits);
    case DType::e8m0:
      return detail::decode_e8m0(bits);
    case DType::i8:
      return static_cast<std::int8_t>(bits);
    case DType::i4:
      return static_cast<int>(bits ^ 8U) - 8;
    case DType::i64:
    case DType::u8:
    case DType::u4:
    case DType::boolean:
      break;
  }
  return static_cast<double>(static_cast<std::int64_t>(bits));
}

OPDIFF_PORTABLE double round_to(DType dtype, double value) { return decode(dtype, encode(dtype, value)); }

/// The nearest number in a float type's finite range. NaN stays.
OPDIFF_PORTABLE double saturated(DType dtype, double value) {
  const FloatFormat format = format_of(dtype);
  const double least = dtype == DType::e8m0 ? format.smallest : -format.largest;
  return value < least ? least : value > format.largest ? format.largest : value;
}

OPDIFF_PORTABLE std::uint64_t load_bits(const void* data, int width, std::int64_t slot) {
  if (width == 4) return static_cast<const std::uint32_t*>(data)[slot];
  if (width == 2) return static_cast<const std::uint16_t*>(data)[slot];
  if (width == 8) return static_cast<const std::uint64_t*>(data)[slot];
  return static_cast<const std::uint8_t*>(data)[slot];
}

OPDIFF_PORTABLE void store_bits(void* data, int width, std::int64_t slot, std::uint64_t bits) {
  if (width == 4) {
    static_cast<std::uint32_t*>(data)[slot] = static_cast<std::uint32_t>(bits);
  } else if (width == 2) {
    static_cast<std::uint16_t*>(data)[slot] = static_cast<std::uint16_t>(bits);
  } else if (width == 8) {
    static_cast<std::uint64_t*>(data)[slot] = bits;
  } else {
    static_cast<std::uint8_t*>(data)[slot] = static_cast<std::uint8_t>(bits);
  }
}

}  // namespace opdiff
