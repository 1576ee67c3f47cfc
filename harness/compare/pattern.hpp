// Where an output's wrong elements lie, and how they are wrong.
#pragma once

#include <map>

#include "harness/compare/element.hpp"
#include "harness/definition/problem.hpp"
#include "reports/result.hpp"

namespace opdiff {

struct Range {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void add(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

struct Pattern {
  /// The elements that lie, or read, at or past one boundary of one tensor.
  struct Beyond {
    std::int64_t checked = 0;
    std::int64_t wrong = 0;
  };

  Pattern(const Output& judged, const Dims& memory_strides);
  void add(std::span<const Element> elements);
  /// Adds the worst elements, the histogram and the heat map.
  void describe(OutputResult& result) const;
  /// The share of the smallest box around the wrong elements that they fill.
  double density() const;
  /// The errors' RMS over that of the values. It is infinite if an error is not finite.
  double relative_error() const;
  /// The same for the wrong elements alone, unless their values are smaller than the others.
  double error_of_wrong() const;
  bool cells_are_whole() const { return wrong_in_cells.size() < kMostCells; }

  const Output& output;
  Dims strides;
  std::int64_t checked = 0;
  std::int64_t wrong = 0;
  std::int64_t expected_zeros = 0;
  std::int64_t first_wrong = INT64_MAX;
  std::int64_t last_right = -1;
  std::vector<Element> worst;

  std::vector<Range> wrong_indices;  ///< By axis.
  std::vector<Range> checked_indices;
  /// Of the wrong elements' indices on the last axis, and on the one before: the bits that are not the same in all.
  std::array<std::int64_t, 2> varying_bits{};
  static constexpr int kBorderAxes = 3;
  /// How far a wrong element lies at most from the border of the last one, two and three axes.
  std::array<std::int64_t, kBorderAxes> deepest{};
  /// 8 rows by 8 columns of the last two axes: the matrix's number, and the first row and column.
  using Cell = std::array<std::int64_t, 3>;
  std::map<Cell, std::int64_t> wrong_in_cells;
  std::array<Beyond, 4> output_beyond;
  std::array<Beyond, 32> input_beyond;  ///< By the bits of Element::crossed.

  // Counts of wrong elements.
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  std::int64_t lost_non_finite = 0;
  std::int64_t zeros = 0;
  std::int64_t truncated = 0;

  Range sizes;                ///< Of the right values that are finite and not 0.
  double largest_zeroed = 0;  ///< Of those that came out as 0.

  /// The factors, and the offsets, that would explain every finite element within its bound. Empty if low > high.
  Range factor{-HUGE_VAL, HUGE_VAL};
  Range offset{-HUGE_VAL, HUGE_VAL};

 private:
  static constexpr std::size_t kMostCells = 1 << 16;

  void add_place(const Element& element, const Dims& index);
  void add_wrong(const Element& element, const Dims& index);
  void narrow_explanations(const Element& element);

  long double squared_values_ = 0;
  long double squared_wrong_values_ = 0;
  long double squared_errors_ = 0;
  std::vector<std::int64_t> histogram_;
  HeatMap heat_map_;
};

}  // namespace opdiff
