// Runs the shipped suites against planted bugs, with `allclose` beside the judge.
#pragma once

#include <map>

#include "harness/cases/suite.hpp"
#include "harness/runner/check.hpp"

namespace opdiff {

/// Those of the `faulty` backend, sorted by name. It asks a worker, since the runner loads no backend.
std::vector<PlantedBug> planted_bugs();

/// One entry for opdiff, and then one for `allclose` at each of kPeerTolerances.
using Flagged = std::array<bool, 1 + kPeerTolerances.size()>;

struct Catch {
  Flagged flagged{};
  std::int64_t cases_run = 0;
  Result result;  ///< Of the case that caught it.
};

class Hunt {
 public:
  explicit Hunt(Screening screening);

  /// Runs the cases of the bug's ops, up to the first that it fails and `cpu` passes.
  Catch pursue(const PlantedBug& bug);

  /// What was flagged on `cpu`, which is right, in each case that has been run.
  const std::map<std::string, Flagged>& controls() const { return controls_; }

 private:
  const Flagged& control(Case& test);

  Screening screening_;
  Suite small_;
  Suite large_;
  Backend right_;
  std::map<std::string, Flagged> controls_;
};

}  // namespace opdiff
