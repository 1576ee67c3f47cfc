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

enum class DTypeKind : std::uint8_t { real, integer, flag };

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
  int width;
  std::uint8_t dlpack_code;
  std::string_view npy_code;
  std::uint64_t poison;
  FloatFormat format;
};

#define OPDIFF_ROW(id, name, long_name, spellings, kind, width, dlpack, npy, poison, ...) \
  DTypeInfo{DType::id, name, long_name, spellings, DTypeKind::kind, width, dlpack, npy, poison, {__VA_ARGS__}},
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
  int width;
  FloatFormat format;
};

OPDIFF_PORTABLE DTypeNumbers numbers_of(DType dtype) {
#ifdef __CUDA_ARCH__
#define OPDIFF_ROW(id, name, long_name, spellings, kind, width, dlpack, npy, poison, ...) \
  if (dtype == DType::id) return {DTypeKind::kind, width, {__VA_ARGS__}};
  OPDIFF_DTYPES(OPDIFF_ROW)
#undef OPDIFF_ROW
  return {};
#else
  const DTypeInfo& info = info_of(dtype);
  return {info.kind, info.width, info.format};
#endif
}

OPDIFF_PORTABLE int byte_width(DType dtype) { return numbers_of(dtype).width; }
OPDIFF_PORTABLE FloatFormat format_of(DType dtype) { return numbers_of(dtype).format; }
OPDIFF_PORTABLE bool is_float(DType dtype) { return numbers_of(dtype).kind == DTypeKind::real; }
OPDIFF_PORTABLE bool is_half(DType dtype) { return is_float(dtype) && byte_width(dtype) == 2; }

/// An integer type holds the whole numbers from minus this up to, but without, this.
inline double integer_limit(DType dtype) {
  return static_cast<double>(std::uint64_t{1} << (8 * byte_width(dtype) - 1));
}

/// The dtype that a .npy file holds this one as.
constexpr DType npy_dtype(DType dtype) { return info_of(dtype).npy_code.empty() ? DType::f32 : dtype; }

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
