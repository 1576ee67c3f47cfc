// Puts the blame for a failure that is not one case's own: on an earlier case, or on the backend's closing.
#pragma once

#include "harness/runner/replay.hpp"
#include "harness/runner/run.hpp"

namespace opdiff {

class Inquiry {
 public:
  Inquiry(const RunOptions& options, const Environment& environment, const Suite& suite, const CaseIndex& index,
          Backend& backend);

  /// Looks into the backend's bad ending, if it has had one.
  void hear_ending();
  /// For a flaky outcome. True if its worker was killed by what an earlier case left running.
  bool acquits(const Outcome& outcome);
  /// Gives the result its reproduce line, and says in it which earlier cases it needs, if any.
  void complete(Outcome& outcome);

  /// Makes a result the finding of a fault that its case left behind. False if it is that already.
  static bool charge(const LateFault& fault, Result& result);

  std::vector<LateFault> late_faults;
  std::optional<Result> closing;

 private:
  Replay replay();
  std::vector<const SuiteEntry*> entries_of(const History& runs) const;

  const RunOptions& options_;
  const Environment& environment_;
  const Suite& suite_;
  const CaseIndex& index_;
  Backend& backend_;
};

}  // namespace opdiff
