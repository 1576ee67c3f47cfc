// Mechanical ways to make a right output wrong. They know no op, so no case can have been written to suit them.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "harness/definition/slice.hpp"

namespace opdiff {

enum class Spoil { zeros, scaled, shifted, stale_tile };
inline constexpr std::array kSpoils{Spoil::zeros, Spoil::scaled, Spoil::shifted, Spoil::stale_tile};
inline constexpr std::array<std::string_view, kSpoils.size()> kSpoilNames{"zeros", "scaled", "shifted by one",
                                                                          "a stale tile"};

struct SpoilSettings {
  double factor;                     ///< For `scaled`, which leaves integers as they are.
  const std::vector<double>& stale;  ///< For `stale_tile`, the output of a call with other inputs.
};

/// The values are in row-major order, and are those of the output's dtype.
std::vector<double> spoiled(std::vector<double> values, const Output& output, Spoil spoil,
                            const SpoilSettings& settings);

}  // namespace opdiff
