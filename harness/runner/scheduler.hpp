// Runs a suite's (case, backend) pairs, several side by side.
#pragma once

#include <atomic>

#include "harness/runner/gpus.hpp"
#include "harness/runner/inquiry.hpp"
#include "harness/runner/roster.hpp"
#include "reports/journal.hpp"
#include "reports/terminal.hpp"

namespace opdiff {

/// Each job is a thread with a worker for every backend. It takes the next case, and runs it on all of them.
/// Where a GPU takes one process at a time, each GPU backend goes through the suite in a round of its own.
class Scheduler {
 public:
  /// `journal` may be null.
  Scheduler(const RunOptions& options, const Suite& suite, Roster& roster, Report& report, Terminal& terminal,
            Journal* journal);

  /// Takes over the finished pairs of an earlier run, which are then not run again.
  void restore(std::vector<std::vector<Result>> pairs);
  /// A case that was flaky there must fail many times over to count as failing steadily.
  void expect_flakes(const Report& baseline);
  /// Whatever ends it, the report gets the results so far, in the suite's order. Returns what went wrong, if anything.
  std::exception_ptr run();

 private:
  using Backends = std::vector<std::unique_ptr<Backend>>;

  /// Places in the roster.
  using Round = std::vector<std::size_t>;

  std::vector<Round> rounds() const;
  void run_side_by_side(std::int64_t jobs);
  std::vector<Gpus> survey_gpus(std::int64_t jobs);
  void take_cases(const Backends& backends, const Round& round, bool alone);
  void take_turns();
  void retire(const Backends& backends);
  void run_pair(std::size_t index, Case& test, Backend& backend, bool alone);
  std::vector<Result> results_of(std::size_t index, Case& test, Backend& backend, Inquiry& inquiry);
  void take_up(const Inquiry& inquiry, const Backend& backend);
  void keep(std::vector<Result> results, std::vector<Result>& slot);
  void keep_closing(Result result, bool is_new);
  void to_journal(const std::vector<Result>& results);
  std::size_t place_of(const std::string& backend) const;
  std::vector<Result>& slot_of(std::size_t index, std::size_t backend);

  const RunOptions& options_;
  const Suite& suite_;
  Roster& roster_;
  Report& report_;
  Terminal& terminal_;
  Journal* journal_;
  std::vector<std::vector<Result>> slots_;  // One a pair; empty until that is done.
  CaseIndex index_;
  std::set<std::pair<std::string, std::string>> flaky_;  // Cases' hashes, with their backends.
  std::mutex closings_mutex_;
  std::map<std::string, Result> closings_;  // By backend.
  std::atomic<std::size_t> next_ = 0;
  bool exclusive_ = false;
};

}  // namespace opdiff
