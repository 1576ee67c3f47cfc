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

inline constexpr Allowances kTf32 = 1;
inline constexpr Allowances kHalfIntermediates = 2;
inline constexpr Allowances kHalfArithmetic = 4;
inline constexpr Allowances kHalfAccumulate = 8;
inline constexpr Allowances kTransform = 16;
inline constexpr Allowances kFastMath = 32;

/// In the order of their bits.
inline constexpr std::array<std::string_view, 6> kAllowanceNames{
    "tf32", "half_intermediates", "half_arithmetic", "half_accumulate", "transform", "fast_math"};

/// Throws Invalid for an unknown name.
Allowances allowance_named(std::string_view name);
std::vector<std::string> allowance_names(Allowances allowances);

}  // namespace opdiff
