// Checks a whole output with its screen, and the scalar reference where that leaves a doubt.
#pragma once

#include "harness/compare/evaluate.hpp"
#include "harness/compare/tally.hpp"

namespace opdiff {

/// The output's screen under this arithmetic. It has no tiles if there is none.
Screen screen_for(const Output& output, const Arithmetic& arithmetic);

struct ScreenedResult {
  /// Only if every element is right, and the case is clearly not weak. A screen never fails anything itself.
  std::optional<Tally> tally;
  std::int64_t screened = 0;  ///< The elements that it passed alone.
  /// Rising. Some of those in which the reference found an error, or the first with a doubt if there were too many.
  std::vector<std::int64_t> suspect_slices;
};

/// Of the evaluation's sample, only the size and the cost of a slice count.
ScreenedResult check_with_screen(const Evaluation& evaluation, const Screen& screen);

}  // namespace opdiff
