// Which slices of an output are checked.
#pragma once

#include "harness/definition/problem.hpp"

namespace opdiff {

/// In terms, of which a core computes 50 to 200 million a second. An output that takes no more is checked whole.
inline constexpr double kCheckedWhole = 0x1p28;

/// Slices are numbered in row-major order of Output::grid.
struct Sample {
  std::int64_t count = 0;
  std::vector<std::int64_t> chosen;  ///< Rising. Empty where all slices are taken, or none.
  std::int64_t slice_elements = 0;
  double slice_cost = 0;

  std::int64_t slice(std::int64_t i) const { return chosen.empty() ? i : chosen[i]; }
  double cost() const { return slice_cost * static_cast<double>(count); }
  /// Of the same output, with just these slices, which may be in any order and repeat.
  Sample of_only(std::vector<std::int64_t> slices) const;
};

/// Every slice if that is cheap or `full` is set, and none if one alone is too costly. Otherwise a seeded sample, with
/// the start, the end, and both sides of each 32-bit boundary of the output, laid out with `strides`, and of each
/// input.
Sample choose_sample(const Problem& problem, const Output& output, const Dims& strides, std::uint64_t seed, bool full);

}  // namespace opdiff
