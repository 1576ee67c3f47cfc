// The numeric shortcuts that a case, the command line or a backend may grant.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opdiff {

/// A set of the bits below, which are those of opdiff_allowance in the plug-in header.
using Allowances = std::uint32_t;

// The one table of allowances, in the order of their bits. Its columns: the constant; the name in case files; the end
// of its name in opdiff.h; the widths in bytes of the floats that it bears on, or 0 if only an op that says
// Problem::may_take has it; and what a diagnosis calls it.
// clang-format off
#define OPDIFF_ALLOWANCES(ROW) \
  ROW(kTf32,              "tf32",               TF32,               4,         "TF32") \
  ROW(kHalfIntermediates, "half_intermediates", HALF_INTERMEDIATES, 2,         "16-bit intermediates") \
  ROW(kHalfArithmetic,    "half_arithmetic",    HALF_ARITHMETIC,    2,         "16-bit arithmetic") \
  ROW(kHalfAccumulate,    "half_accumulate",    HALF_ACCUMULATE,    2,         "a 16-bit accumulator") \
  ROW(kTransform,         "transform",          TRANSFORM,          2 | 4 | 8, "an FFT or Winograd transform") \
  ROW(kFastMath,          "fast_math",          FAST_MATH,          2 | 4,     "fast math") \
  ROW(kHalfOperands,      "half_operands",      HALF_OPERANDS,      2,         "16-bit operands") \
  ROW(kFp8Accumulate,     "fp8_accumulate",     FP8_ACCUMULATE,     0,         "a short FP8 accumulator") \
  ROW(kFp8AccumulatePromoted, "fp8_accumulate_promoted", FP8_ACCUMULATE_PROMOTED, 0, "a short FP8 accumulator with promotion") \
  ROW(kInt8Activations,   "int8_activations",   INT8_ACTIVATIONS,   0,         "8-bit activations")
// clang-format on

struct AllowanceInfo {
  std::string_view name;
  int widths;
  std::string_view meaning;
};

#define OPDIFF_ROW(constant, name, in_c, widths, meaning) AllowanceInfo{name, widths, meaning},
inline constexpr std::array kAllowances{OPDIFF_ALLOWANCES(OPDIFF_ROW)};
#undef OPDIFF_ROW

/// Its bit, or 0 if the name is not exactly an allowance's.
constexpr Allowances allowance_bit(std::string_view name) {
  for (std::size_t bit = 0; bit < kAllowances.size(); ++bit) {
    if (kAllowances[bit].name == name) return 1U << bit;
  }
  return 0;
}

#define OPDIFF_ROW(constant, name, ...) inline constexpr Allowances constant = allowance_bit(name);
OPDIFF_ALLOWANCES(OPDIFF_ROW)
#undef OPDIFF_ROW

/// Throws Invalid for an unknown name.
Allowances allowance_named(std::string_view name);
std::vector<std::string> allowance_names(Allowances allowances);

}  // namespace opdiff
