// Inputs with structure: permutations, and regions whose values differ from the rest.
//
// As with any fill, an element's value follows from the key and its logical index, and its bits never change. The host
// makes these values, for a GPU too.
#pragma once

#include <optional>

#include "harness/numerics/dims.hpp"

namespace opdiff {

/// Each `count` indices in a row get the numbers from 0 up to `count`, in an order of their own.
std::int64_t permuted(std::uint64_t key, std::int64_t count, std::int64_t index);

/// The elements whose place is in a slice, and what becomes of them. A place is an index along `axis`.
struct Region {
  std::optional<int> axis;  ///< With none, a place is a row-major position.
  /// As in Python's slices. The step is positive.
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
  bool diagonal = false;    ///< Places count from the index along the axis before, and so may be negative.
  std::int64_t ragged = 0;  ///< In each line along the axis, the slice lies up to this much later.

  std::optional<double> value;  ///< Replaces the element. Without it, x becomes x * scale + shift + place * slope.
  double scale = 1;
  double shift = 0;
  double slope = 0;

  /// What becomes of the element `x` at a row-major position.
  double apply(double x, const Dims& shape, std::uint64_t key, std::int64_t position) const;
};

}  // namespace opdiff
