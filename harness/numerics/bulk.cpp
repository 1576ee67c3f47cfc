#include "harness/numerics/bulk.hpp"

#include <algorithm>

#include "harness/system/vectorized.hpp"

namespace opdiff {
namespace {

constexpr int kChunk = 1024;
// What random_bits adds to its key for each element.
constexpr std::uint64_t kStreamStep = 0x9E3779B97F4A7C15U;
// Between the exponents of f16 and of float.
constexpr float kHalfScale = 0x1p112F;

// unit_interval, without the conversion from a 64-bit integer that AVX2 lacks. The subtraction is exact.
inline double share_of(std::uint64_t bits) {
  return same_bits<double>(bits >> 12 | 0x3FF0000000000000U) - (1 - 0x1p-53);
}

OPDIFF_VECTORIZED void draw_shares(std::uint64_t key, std::int64_t first, std::int64_t step, int count,
                                   double* shares) {
  // The stream from a later key is the same stream, further on.
  key += static_cast<std::uint64_t>(first) * kStreamStep;
  const std::uint64_t stride = static_cast<std::uint64_t>(step) * kStreamStep;
  for (int i = 0; i < count; ++i, key += stride) shares[i] = share_of(random_bits(key, 0));
}

OPDIFF_VECTORIZED void spread_evenly(Fill fill, int count, double* values) {
  for (int i = 0; i < count; ++i) values[i] = fill.first * (1 - values[i]) + fill.second * values[i];
}

// The few shares in the tails are set aside, so that their long formula runs on full vectors too.
OPDIFF_VECTORIZED void spread_normally(Fill fill, int count, double* values) {
  constexpr int kWord = 64;
  int places[kChunk];
  double tails[kChunk];
  int tail_count = 0;
  for (int start = 0; start < count; start += kWord) {
    const std::uint64_t length = std::min(kWord, count - start);
    std::uint64_t in_tail = 0;
    for (std::uint64_t i = 0; i < length; ++i) {
      in_tail |= static_cast<std::uint64_t>(!detail::is_central((values + start)[i])) << i;
    }
    for (; in_tail != 0; in_tail &= in_tail - 1, ++tail_count) {
      places[tail_count] = start + __builtin_ctzll(in_tail);
      tails[tail_count] = values[places[tail_count]];
    }
  }
  for (int i = 0; i < count; ++i) values[i] = fill.first + fill.second * detail::central_quantile(values[i]);
  for (int i = 0; i < tail_count; ++i) tails[i] = fill.first + fill.second * detail::tail_quantile(tails[i]);
  for (int i = 0; i < tail_count; ++i) values[places[i]] = tails[i];
}

OPDIFF_VECTORIZED void round_to_float(int count, double* values) {
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(values[i]);
}

// Adding a number whose ulp is the format's spacing does the rounding.
OPDIFF_VECTORIZED void round_to_format(FloatFormat format, int count, double* values) {
  for (int i = 0; i < count; ++i) {
    const double size = std::min(std::abs(values[i]), 2 * format.largest);
    const double shifter = binade_of(std::max(size, format.smallest)) * (format.roundoff * 0x1p53);
    const double rounded = (size + shifter) - shifter;
    values[i] = std::copysign(rounded > format.largest ? HUGE_VAL : rounded, values[i]);
  }
}

OPDIFF_VECTORIZED void round_to_narrow(DType dtype, int count, double* values) {
  const FloatFormat format = format_of(dtype);
  for (int i = 0; i < count; ++i) values[i] = std::min(std::max(values[i], -format.largest), format.largest);
  round_to_format(format, count, values);
  const double zero = detail::has_one_zero(dtype) ? 0.0 : -0.0;  // Adding the first drops a zero's sign.
  for (int i = 0; i < count; ++i) values[i] += zero;
}

// Scaled so that the least normal values meet, a narrow float's bits are the top of an f32's.
OPDIFF_VECTORIZED void pack_narrow(DType dtype, const double* values, int count, std::uint8_t* bytes) {
  const FloatFormat format = format_of(dtype);
  const double scale = 0x1p-126 / format.smallest;
  const int dropped = 24 + detail::exponent_of(format.roundoff);
  const int sign = bit_width(dtype) - 1;
  const auto code = [&](int i) {
    const auto bits = same_bits<std::uint32_t>(static_cast<float>(values[i] * scale));
    return bits >> 31 << sign | (bits & 0x7FFFFFFFU) >> dropped;
  };
  if (is_packed(dtype)) {
    for (int i = 0; i < count; i += 2) bytes[i / 2] = code(i) | code(i + 1) << 4;
  } else {
    for (int i = 0; i < count; ++i) bytes[i] = code(i);
  }
}

// The values are the dtype's own, and none is NaN.
OPDIFF_VECTORIZED void pack(DType dtype, const double* values, int count, void* elements) {
  auto* const halves = static_cast<std::uint16_t*>(elements);
  if (dtype == DType::f64) {
    std::copy_n(values, count, static_cast<double*>(elements));
  } else if (dtype == DType::f32) {
    for (int i = 0; i < count; ++i) static_cast<float*>(elements)[i] = static_cast<float>(values[i]);
  } else if (dtype == DType::bf16) {
    for (int i = 0; i < count; ++i) halves[i] = same_bits<std::uint32_t>(static_cast<float>(values[i])) >> 16;
  } else {
    for (int i = 0; i < count; ++i) {
      const auto bits = same_bits<std::uint32_t>(static_cast<float>(values[i]) * (1 / kHalfScale));
      halves[i] = (bits >> 16 & 0x8000U) | std::min((bits & 0x7FFFFFFFU) >> 13, 0x7C00U);
    }
  }
}

OPDIFF_VECTORIZED void widen(DType dtype, const void* elements, std::int64_t count, double* values) {
  const auto* const halves = static_cast<const std::uint16_t*>(elements);
  if (dtype == DType::f32) {
    for (std::int64_t i = 0; i < count; ++i) values[i] = static_cast<const float*>(elements)[i];
  } else if (dtype == DType::bf16) {
    for (std::int64_t i = 0; i < count; ++i) values[i] = same_bits<float>(std::uint32_t{halves[i]} << 16);
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::uint32_t size = halves[i] & 0x7FFFU;
      const std::uint32_t bits = (halves[i] & 0x8000U) << 16 | size << 13 | (size >= 0x7C00U ? 0x7F800000U : 0);
      values[i] = same_bits<float>(bits) * kHalfScale;
    }
  }
}

// Whether `pack` knows it, and `widen` too but for f64.
bool has_vector_form(DType dtype) {
  return dtype == DType::f64 || dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16;
}

bool suits_vectors(const FillRange& range) {
  constexpr std::int64_t kShortest = 4;
  const Fill& fill = range.fill;
  const bool continuous = fill.kind == Fill::Kind::normal || fill.kind == Fill::Kind::uniform;
  if (range.count < kShortest || !continuous) return false;
  if (has_vector_form(range.dtype)) return std::isfinite(fill.first + fill.second);
  // A draw that overflows a double would not saturate.
  return is_narrow_float(range.dtype) && range.dtype != DType::e8m0 &&
         std::abs(fill.first) + std::abs(fill.second) < 1e300;
}

double value_at(const FillRange& range, std::int64_t i) {
  return fill_value(range.fill, range.dtype, range.key, range.first + i * range.step);
}

// Returns its length.
int fill_chunk(const FillRange& range, std::int64_t start, double* values) {
  const auto count = static_cast<int>(std::min<std::int64_t>(kChunk, range.count - start));
  draw_shares(range.key, range.first + start * range.step, range.step, count, values);
  if (range.fill.kind == Fill::Kind::normal) {
    spread_normally(range.fill, count, values);
  } else {
    spread_evenly(range.fill, count, values);
  }
  if (range.dtype == DType::f32) round_to_float(count, values);
  if (is_half(range.dtype)) round_to_format(format_of(range.dtype), count, values);
  if (is_narrow_float(range.dtype)) round_to_narrow(range.dtype, count, values);
  return count;
}

}  // namespace

void fill_values(const FillRange& range, double* values) {
  if (suits_vectors(range)) {
    for (std::int64_t start = 0; start < range.count; start += kChunk) fill_chunk(range, start, values + start);
  } else {
    for (std::int64_t i = 0; i < range.count; ++i) values[i] = round_to(range.dtype, value_at(range, i));
  }
}

void fill_bits(const FillRange& range, void* elements) {
  const int width = byte_width(range.dtype);
  if (!suits_vectors(range) || (is_packed(range.dtype) && range.step != 1)) {
    for (std::int64_t i = 0; i < range.count; ++i)
      store_bits(elements, width, i, stored_fill(range.fill, range.dtype, range.key, range.first + i * range.step));
    return;
  }
  alignas(64) double values[kChunk];
  const int together = is_packed(range.dtype) ? 2 : 1;
  const FillRange singles{range.fill, range.dtype,           range.key, range.first * together,
                          range.step, range.count * together};
  for (std::int64_t start = 0; start < singles.count; start += kChunk) {
    const int count = fill_chunk(singles, start, values);
    std::uint8_t* const into = static_cast<std::uint8_t*>(elements) + start / together * width;
    is_narrow_float(range.dtype) ? pack_narrow(range.dtype, values, count, into)
                                 : pack(range.dtype, values, count, into);
  }
}

void decode_all(DType dtype, const void* elements, std::int64_t count, double* values) {
  if (dtype != DType::f64 && has_vector_form(dtype)) return widen(dtype, elements, count, values);
  for (std::int64_t i = 0; i < count; ++i) values[i] = decode(dtype, load_bits(elements, byte_width(dtype), i));
}

}  // namespace opdiff
