// The one place that decides whether a number is right.
#pragma once

#include <cstdint>

#include "harness/numerics/bounded.hpp"

namespace opdiff {

/// The error, past the output's own rounding, as a share of the bound: at most 1 passes. It is 0 or infinite where
/// only one answer is right. `expected` is not undecidable.
double bound_used(const Num& expected, double actual, DType output);

/// The largest error that passes: the bound, and half an ulp. It is 0 where only one answer is right.
double limit_of(const Num& expected, DType output);

struct Element {
  std::int64_t position;
  Num expected;  ///< The nearest of the right answers.
  double actual;
  double used;
  std::uint32_t
      crossed;  ///< Where reads are traced, the boundaries that its slice read at or past: see BoundaryTracer.

  bool is_checked() const { return !expected.is_undecidable(); }
  bool is_wrong() const { return is_checked() && !(used <= 1); }
};

}  // namespace opdiff
