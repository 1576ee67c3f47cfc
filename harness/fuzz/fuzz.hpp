// A search for findings on one backend.
#pragma once

#include "harness/runner/run.hpp"

namespace opdiff {

struct FuzzOptions {
  RunOptions run;             ///< Its one backend, the ops and seed of its selection, and how to check.
  std::int64_t cases = 0;     ///< 0 for no limit.
  std::int64_t findings = 0;  ///< The same.
  std::optional<double> minutes;
  std::optional<double> shrink_minutes;  ///< For each finding.
  bool leave_unshrunk = false;
  std::string out;
};

/// Prints as it goes, and returns the exit status.
int fuzz(const FuzzOptions& options);

}  // namespace opdiff
