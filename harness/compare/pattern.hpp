// Where an output's wrong elements lie, and how they are wrong.
#pragma once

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
  std::array<Beyond, 4> output_beyond;
  std::array<Beyond, 32> input_beyond;  ///< By the bits of Element::crossed.

  // Counts of wrong elements.
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  std::int64_t lost_non_finite = 0;
  std::int64_t zeros = 0;
  std::int64_t truncated = 0;

  /// The factors, and the offsets, that would explain every finite element within its bound. Empty if low > high.
  Range factor{-HUGE_VAL, HUGE_VAL};
  Range offset{-HUGE_VAL, HUGE_VAL};

 private:
  void add_wrong(const Element& element, const Dims& index);
  void narrow_explanations(const Element& element);

  std::vector<std::int64_t> histogram_;
  HeatMap heat_map_;
};

}  // namespace opdiff
