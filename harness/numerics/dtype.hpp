// Element types: their names and their formats.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/numerics/dtype_table.hpp"
#include "harness/system/portable.hpp"

namespace opdiff {

#define OPDIFF_ROW(id, ...) id,
enum class DType : std::uint8_t { OPDIFF_DTYPES(OPDIFF_ROW) };
#undef OPDIFF_ROW

/// Kernels compute in a `real`, but only store in a `narrow` float. A `natural` is an integer with no sign.
enum class DTypeKind : std::uint8_t { real, narrow, integer, natural, flag };

struct FloatFormat {
  double roundoff;   ///< Half the spacing at 1.
  double subnormal;  ///< The smallest positive value.
  double smallest;   ///< The smallest normal value.
  double largest;
};

/// A row of dtype_table.hpp.
struct DTypeInfo {
  DType dtype;
  std::string_view name;
  std::string_view long_name;
  std::string_view spellings;
  DTypeKind kind;
  int bits;
  std::uint8_t dlpack_code;
  std::string_view npy_code;
  std::uint64_t poison;
  FloatFormat format;
};

#define OPDIFF_ROW(id, name, long_name, spellings, kind, bits, dlpack, npy, poison, ...) \
  DTypeInfo{DType::id, name, long_name, spellings, DTypeKind::kind, bits, dlpack, npy, poison, {__VA_ARGS__}},
inline constexpr std::array kDTypes{OPDIFF_DTYPES(OPDIFF_ROW)};
#undef OPDIFF_ROW

constexpr const DTypeInfo& info_of(DType dtype) { return kDTypes[static_cast<std::size_t>(dtype)]; }
constexpr std::string_view name_of(DType dtype) { return info_of(dtype).name; }

/// Also reads "float32", "fp16", "half" and the like, in any letter case.
std::optional<DType> dtype_named(std::string_view name);
std::vector<DType> float_dtypes();
/// Of all, or of the floats alone.
std::vector<std::string> dtype_names(bool floats_only = false);

/// The columns that GPU code needs too, where kDTypes cannot be read.
struct DTypeNumbers {
  DTypeKind kind;
  int bits;
  FloatFormat format;
};

OPDIFF_PORTABLE DTypeNumbers numbers_of(DType dtype) {
#ifdef __CUDA_ARCH__
#define OPDIFF_ROW(id, name, long_name, spellings, kind, bits, dlpack, npy, poison, ...) \
  if (dtype == DType::id) return {DTypeKind::kind, bits, {__VA_ARGS__}};
  OPDIFF_DTYPES(OPDIFF_ROW)
#undef OPDIFF_ROW
  return {};
#else
  const DTypeInfo& info = info_of(dtype);
  return {info.kind, info.bits, info.format};
#endif
}

OPDIFF_PORTABLE int bit_width(DType dtype) { return numbers_of(dtype).bits; }
/// Of an element, or of the pair that a packed dtype stores together.
OPDIFF_PORTABLE int byte_width(DType dtype) { return (bit_width(dtype) + 7) / 8; }
/// See packing.hpp.
OPDIFF_PORTABLE bool is_packed(DType dtype) { return bit_width(dtype) == 4; }
OPDIFF_PORTABLE FloatFormat format_of(DType dtype) { return numbers_of(dtype).format; }
/// One of the four that kernels compute in.
OPDIFF_PORTABLE bool is_float(DType dtype) { return numbers_of(dtype).kind == DTypeKind::real; }
OPDIFF_PORTABLE bool is_half(DType dtype) { return is_float(dtype) && byte_width(dtype) == 2; }
OPDIFF_PORTABLE bool is_narrow_float(DType dtype) { return numbers_of(dtype).kind == DTypeKind::narrow; }
OPDIFF_PORTABLE bool is_any_float(DType dtype) { return is_float(dtype) || is_narrow_float(dtype); }

/// An integer type holds the whole numbers from `least_integer` up to, but without, this.
inline double integer_limit(DType dtype) {
  const bool has_sign = info_of(dtype).kind == DTypeKind::integer;
  return static_cast<double>(std::uint64_t{1} << (bit_width(dtype) - (has_sign ? 1 : 0)));
}
inline double least_integer(DType dtype) {
  return info_of(dtype).kind == DTypeKind::integer ? -integer_limit(dtype) : 0;
}

/// The dtype that a .npy file holds this one as.
constexpr DType npy_dtype(DType dtype) {
  const DTypeInfo& info = info_of(dtype);
  if (!info.npy_code.empty()) return dtype;
  return info.kind == DTypeKind::integer ? DType::i8 : info.kind == DTypeKind::natural ? DType::u8 : DType::f32;
}

/// The largest power of two that is not above a normal magnitude.
inline double binade_of(double magnitude) {
  return same_bits<double>(same_bits<std::uint64_t>(magnitude) & 0x7FF0000000000000U);
}

/// The spacing of a float type's values at this magnitude.
inline double ulp(DType dtype, double magnitude) {
  const FloatFormat format = format_of(dtype);
  return magnitude < format.smallest ? format.subnormal : binade_of(magnitude) * (2 * format.roundoff);
}

}  // namespace opdiff
