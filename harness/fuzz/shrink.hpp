// From a case that fails to the simplest one that fails in the same way, and what that failure depends on.
#pragma once

#include "harness/fuzz/gate.hpp"

namespace opdiff {

struct Shrunk {
  Failure failure;
  /// Each is something without which the case was run, and passed.
  std::vector<std::string> conditions;
  std::set<std::string> needed_traits;  ///< By Trait::key.
  std::int64_t runs = 0;
  bool cut_short = false;  ///< By the limit on runs, or on time.

  /// As in "Fails only with input channels-last and stride 2."
  std::string what_matters() const;
};

/// Runs it in a fresh worker, and explains it. If it does not fail in the same way there, the verdict is `flaky`.
Failure confirmed(Failure failure, Backend& backend, const CheckOptions& options);

/// Takes a confirmed failure, and runs fewer than 500 cases. A flaky one comes back as it is.
Shrunk shrink(const Failure& failure, Backend& backend, const CheckOptions& options,
              std::optional<double> minutes = {});

}  // namespace opdiff
