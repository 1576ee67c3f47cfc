// A whole run: a suite on some backends, to a report and an exit status.
#pragma once

#include "harness/cases/suite.hpp"
#include "harness/runner/check.hpp"

namespace opdiff {

/// The program's exit statuses. After Ctrl-C it is 128 and the signal's number.
enum ExitStatus { kSuccess = 0, kFindings = 1, kBadInput = 2, kNotRun = 3 };

struct RunOptions {
  Selection selection;
  std::vector<std::string> backends;  ///< With none, every built-in one that can run here.
  CheckOptions check;
  bool strict = false;
  std::int64_t jobs = 1;
  std::string report;
  std::string baseline;
  Shard shard;
  bool resume = false;
  bool verbose = false;
  std::vector<std::string> command;  ///< The command line, for the report. Its first word starts reproduce lines.
  std::string verb = "run";          ///< And this follows it.
  /// If it is set, it gets each result once that has been checked, and may change it.
  std::function<void(Case&, Backend&, Result&)> then;
  /// If it is set, it is called before the cases are read.
  std::function<void()> load_ops;
};

/// Prints as it goes. Throws Invalid, before anything runs, for a fault in the options or the case files.
int run_suite(const RunOptions& options);

/// The command that gives this result again.
std::string reproduce_line(const RunOptions& options, const Environment& environment, const SuiteEntry& entry,
                           const Result& result);
/// The same for a result that needs these cases, in one worker. With none, or very many, it runs the whole selection.
std::string reproduce_line(const RunOptions& options, const Environment& environment,
                           const std::vector<const SuiteEntry*>& entries, const Result& result);

}  // namespace opdiff
