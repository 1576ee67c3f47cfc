// Inputs as functions: an element's value follows from (seed, input name, logical index) alone.
//
// Stored cases and baselines depend on these bits, so they never change. They are the same on every processor: the
// code uses only integer operations and IEEE's correctly rounded ones, and is compiled with contraction off.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "harness/numerics/encoding.hpp"

namespace opdiff {

struct Fill {
  enum class Kind : std::uint8_t { normal, uniform, integers, constant, special, permutation, codes };

  Kind kind = Kind::normal;
  double first = 0;    ///< The mean, the low end or the value.
  double second = 1;   ///< The standard deviation or the high end.
  double rate = 0.05;  ///< For `special`, the share of elements that are.

  static Fill normal(double mean, double deviation) { return {Kind::normal, mean, deviation}; }
  static Fill uniform(double low, double high) { return {Kind::uniform, low, high}; }
  static Fill integers(std::int64_t low, std::int64_t high) {
    return {Kind::integers, static_cast<double>(low), static_cast<double>(high)};
  }
  static Fill constant(double value) { return {Kind::constant, value}; }
  static Fill special() { return {Kind::special}; }

  /// Whether it gives the whole numbers from `first` to `second`.
  bool is_range_of_integers() const { return kind == Kind::integers || kind == Kind::permutation; }
};

/// Element `counter` of the SplitMix64 stream that starts at `key`.
OPDIFF_PORTABLE std::uint64_t random_bits(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
  return bits ^ bits >> 31;
}

inline std::uint64_t stream_key(std::uint64_t seed, std::string_view name) {
  std::uint64_t key = random_bits(seed, 0);
  for (const char letter : name) key = random_bits(key, static_cast<unsigned char>(letter));
  return key;
}

/// Strictly between 0 and 1.
OPDIFF_PORTABLE double unit_interval(std::uint64_t bits) {
  return (static_cast<double>(static_cast<std::int64_t>(bits >> 12)) + 0.5) * 0x1p-52;
}

namespace detail {

// By the series of atanh, to 1e-9: libm's log differs between platforms.
OPDIFF_PORTABLE double portable_log(double x) {
  const auto bits = same_bits<std::uint64_t>(x);
  const auto fraction = same_bits<double>((bits & 0xFFFFFFFFFFFFFU) | 0x3FF0000000000000U);
  const double t = (fraction - 1) / (fraction + 1);
  double series = 0;
  for (int odd = 17; odd > 0; odd -= 2) series = series * (t * t) + 1.0 / odd;
  return (static_cast<int>(bits >> 52) - 1023) * 0.6931471805599453 + 2 * t * series;
}

// The normal distribution's quantile, with the coefficients of Peter Acklam's rational approximation.
// No branch on the side of the mean here: it would be mispredicted half the time, and cost a third of a fill.
OPDIFF_PORTABLE bool is_central(double p) { return (p < 1 - p ? p : 1 - p) >= 0.02425; }

OPDIFF_PORTABLE double central_quantile(double p) {
  const double q = p - 0.5;
  const double r = q * q;
  const double top = ((-39.69683028665376 * r + 220.9460984245205) * r - 275.9285104469687) * r + 138.3577518672690;
  const double low = ((-54.47609879822406 * r + 161.5858368580409) * r - 155.6989798598866) * r + 66.80131188771972;
  return q * ((top * r - 30.66479806614716) * r + 2.506628277459239) / ((low * r - 13.28068155288572) * r + 1);
}

OPDIFF_PORTABLE double tail_quantile(double p) {
  const double q = std::sqrt(-2 * portable_log(p < 0.5 ? p : 1 - p));
  const double top = ((-0.007784894002430293 * q - 0.3223964580411365) * q - 2.400758277161838) * q - 2.549732539343734;
  const double low = ((0.007784695709041462 * q + 0.3224671290700398) * q + 2.445134137142996) * q + 3.754408661907416;
  const double quantile = ((top * q + 4.374664141464968) * q + 2.938163982698783) / (low * q + 1);
  return p < 0.5 ? quantile : -quantile;
}

OPDIFF_PORTABLE double normal_quantile(double p) { return is_central(p) ? central_quantile(p) : tail_quantile(p); }

OPDIFF_PORTABLE double special_value(DType dtype, std::uint64_t bits) {
  const FloatFormat format = format_of(dtype);
  const double magnitudes[] = {same_bits<double>(std::uint64_t{0x7FF8000000000000U}),
                               same_bits<double>(std::uint64_t{0x7FF0000000000000U}),
                               0,
                               3 * format.subnormal,
                               format.smallest,
                               format.largest};
  return same_bits<double>(same_bits<std::uint64_t>(magnitudes[(bits >> 1) % 6]) | bits << 63);
}

// The first 3 * 2^k indices have every pattern of the top k bits, each between its two neighbours. So they have the
// ties of every narrower float.
OPDIFF_PORTABLE double code_value(DType dtype, std::int64_t index) {
  const int bits = bit_width(dtype);
  std::uint64_t code = 0;
  std::int64_t count = index / 3;
  for (int bit = bits - 1; bit >= 0 && count != 0; --bit, count /= 2)
    code |= static_cast<std::uint64_t>(count % 2) << bit;
  return decode(dtype, (code + index % 3 - 1) & ~std::uint64_t{0} >> (64 - bits));
}

OPDIFF_PORTABLE double drawn_number(const Fill& fill, DType dtype, std::uint64_t key, std::int64_t index) {
  if (fill.kind == Fill::Kind::constant) return fill.first;
  if (fill.kind == Fill::Kind::codes) return code_value(dtype, index);
  const std::uint64_t bits = random_bits(key, static_cast<std::uint64_t>(index));
  if (fill.kind == Fill::Kind::uniform) {
    const double share = unit_interval(bits);
    return fill.first * (1 - share) + fill.second * share;
  }
  if (fill.kind == Fill::Kind::integers) {
    return fill.first + static_cast<double>(bits % (static_cast<std::uint64_t>(fill.second - fill.first) + 1));
  }
  if (fill.kind == Fill::Kind::special && unit_interval(random_bits(bits, 0)) < fill.rate) {
    return special_value(dtype, random_bits(bits, 1));
  }
  return fill.first + fill.second * normal_quantile(unit_interval(bits));
}

}  // namespace detail

/// A narrow float's range is soon passed, so a finite number that is drawn for one saturates. e8m0 takes its size.
OPDIFF_PORTABLE double drawn_for(DType dtype, double number) {
  if (!is_narrow_float(dtype) || number - number != 0) return number;
  return saturated(dtype, dtype == DType::e8m0 && number < 0 ? -number : number);
}

/// The value at a logical index, before it is rounded to `dtype`. A permutation is left to structure.hpp.
OPDIFF_PORTABLE double fill_value(const Fill& fill, DType dtype, std::uint64_t key, std::int64_t index) {
  return drawn_for(dtype, detail::drawn_number(fill, dtype, key, index));
}

/// Its bits. For a packed dtype with rows of even length, those of the pair of elements with this number.
OPDIFF_PORTABLE std::uint64_t stored_fill(const Fill& fill, DType dtype, std::uint64_t key, std::int64_t index) {
  const int count = is_packed(dtype) ? 2 : 1;
  std::uint64_t bits = 0;
  for (int i = 0; i < count; ++i) bits |= encode(dtype, fill_value(fill, dtype, key, index * count + i)) << 4 * i;
  return bits;
}

}  // namespace opdiff
