// A failure may be the doing of an earlier case in the same worker. This runs those again, to find which.
#pragma once

#include <unordered_map>

#include "harness/cases/suite.hpp"
#include "harness/runner/attempt.hpp"

namespace opdiff {

using CaseIndex = std::unordered_map<std::string_view, std::size_t>;

/// A case that left a thread at work, which then killed the worker.
struct LateFault {
  PastRun run;
  Result ending;
};

/// Each search kills the backend's worker, and takes its bad endings.
class Replay {
 public:
  Replay(const Suite& suite, const CaseIndex& index, Backend& backend, CheckOptions options);

  std::optional<LateFault> find_late_fault(const History& history);
  /// As few of the earlier runs as give the finding again. None if not even all of them do.
  History find_prelude(const History& earlier, const Result& finding);
  /// As few of the runs as make a worker fail to close.
  History find_spoilers_of_close(const History& history);

 private:
  /// In a fresh worker. The last run's verdict, or `crash` if an earlier one lost the worker.
  Verdict play(const History& runs);
  std::optional<BadEnding> play_and_close(const History& runs);
  History narrowed(History runs, const std::function<bool(const History&)>& fails);

  const Suite& suite_;
  const CaseIndex& index_;
  Backend& backend_;
  CheckOptions options_;
};

}  // namespace opdiff
