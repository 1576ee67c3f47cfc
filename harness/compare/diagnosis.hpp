// One sentence about a pattern of wrong elements. Each clause holds for every element that was checked.
#pragma once

#include "harness/compare/pattern.hpp"

namespace opdiff {

struct Diagnosis {
  std::string sentence;
  std::string cause;  ///< The same in a few words, without sizes or indices.
};

/// What further evaluations have shown.
struct Explanations {
  bool transposed = false;  ///< All is right with the last two axes swapped.
  Allowances shortcut = 0;  ///< The tightest allowance under which all is right.
  bool shortcut_is_weak = false;
};

/// Whether the errors could be those of a shortcut. If not, a bound that is wide enough for them explains nothing.
bool looks_like_rounding(const Pattern& pattern);

Diagnosis diagnose(const Problem& problem, const Pattern& pattern, const Explanations& explanations);

}  // namespace opdiff
