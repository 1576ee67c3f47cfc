// Crosses sizes that span several tiles with all else that a case can have: its dtype, optional inputs, arguments,
// layouts and values.
#pragma once

#include <set>

#include "harness/fuzz/resize.hpp"

namespace opdiff {

/// The pairs that have met in the cases of one op.
class Crossing {
 public:
  /// Grows the size that has yet to meet the most of this sketch's features, and often a second one. Once all have met,
  /// it mostly gives the sketch back as it is.
  Sketch grown(const Sketch& sketch, Draw& draw);

 private:
  std::set<std::pair<std::string, std::string>> met_;  // An input's axis, and a feature.
};

}  // namespace opdiff
