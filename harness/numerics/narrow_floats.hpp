// The bits of the floats that are narrower than 16. All but e8m0 follow from their FloatFormat and their special codes.
#pragma once

#include "harness/numerics/dtype.hpp"

namespace opdiff::detail {

OPDIFF_PORTABLE int exponent_of(double magnitude) {
  return static_cast<int>(same_bits<std::uint64_t>(magnitude) >> 52) - 1023;
}

OPDIFF_PORTABLE double power_of_two(int exponent) {
  return same_bits<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

OPDIFF_PORTABLE double quiet_nan(bool negative) {
  return same_bits<double>(std::uint64_t{negative ? 0xFFF8000000000000U : 0x7FF8000000000000U});
}

/// The code that would be -0 is their one NaN.
OPDIFF_PORTABLE bool has_one_zero(DType dtype) { return dtype == DType::e4m3fnuz || dtype == DType::e5m2fnuz; }

/// How many of the format's values lie below the one nearest to a magnitude, were there no largest. Ties go to even.
OPDIFF_PORTABLE std::uint64_t steps_from_zero(const FloatFormat& format, double magnitude) {
  const int binades = magnitude < format.smallest ? 0 : exponent_of(magnitude) - exponent_of(format.smallest);
  const double steps = magnitude / (format.subnormal * power_of_two(binades)) + 0x1p52 - 0x1p52;
  return static_cast<std::uint64_t>(steps + binades * (0.5 / format.roundoff));
}

/// As ml_dtypes: what is too large becomes infinite, or else NaN, or else the largest value.
OPDIFF_PORTABLE std::uint64_t encode_narrow(DType dtype, double value) {
  const FloatFormat format = format_of(dtype);
  const std::uint64_t sign_bit = std::uint64_t{1} << (bit_width(dtype) - 1);
  const std::uint64_t sign = (same_bits<std::uint64_t>(value) >> 63) * sign_bit;
  if (value != value) return has_one_zero(dtype) ? sign_bit : dtype == DType::e2m1 ? 0 : sign | (sign_bit - 1);
  const double magnitude = value < 0 ? -value : value + 0;
  const std::uint64_t top = steps_from_zero(format, format.largest);
  const std::uint64_t steps = magnitude > 2 * format.largest ? top + 1 : steps_from_zero(format, magnitude);
  if (has_one_zero(dtype)) return steps > top ? sign_bit : steps == 0 ? 0 : sign | steps;
  return sign | (steps <= top ? steps : dtype == DType::e2m1 ? top : top + 1);
}

OPDIFF_PORTABLE double decode_narrow(DType dtype, std::uint64_t bits) {
  const FloatFormat format = format_of(dtype);
  const std::uint64_t sign_bit = std::uint64_t{1} << (bit_width(dtype) - 1);
  const bool negative = (bits & sign_bit) != 0;
  const auto steps = static_cast<int>(bits & (sign_bit - 1));
  if (has_one_zero(dtype) && negative && steps == 0) return quiet_nan(false);
  const int fraction_bits = -exponent_of(format.roundoff) - 1;
  const int binades = steps >> fraction_bits == 0 ? 0 : (steps >> fraction_bits) - 1;
  double magnitude = (steps - (binades << fraction_bits)) * format.subnormal * power_of_two(binades);
  if (magnitude > format.largest) {
    if (dtype != DType::e5m2 || steps != 0x7C) return quiet_nan(negative);
    magnitude = power_of_two(1024);
  }
  return negative ? -magnitude : magnitude;
}

/// The nearest power of two, and the larger on a tie. It has no zero and no sign, so those become NaN.
OPDIFF_PORTABLE std::uint64_t encode_e8m0(double value) {
  if (!(value > 0 && value < 0x1.8p127)) return 0xFF;
  const auto halfway_up = same_bits<double>(same_bits<std::uint64_t>(value) + (std::uint64_t{1} << 51));
  return value < 0x1p-127 ? 0 : exponent_of(halfway_up) + 127;
}

OPDIFF_PORTABLE double decode_e8m0(std::uint64_t bits) {
  return bits == 0xFF ? quiet_nan(false) : power_of_two(static_cast<int>(bits) - 127);
}

}  // namespace opdiff::detail
