// One run of one variant of a case on one backend, and its verdict.
#pragma once

#include "harness/cases/case.hpp"
#include "harness/compare/judge.hpp"
#include "harness/runner/backend.hpp"

namespace opdiff {

/// The cause of a result that says nothing of the backend.
inline constexpr std::string_view kBrokenReference = "a broken reference";

struct CheckOptions {
  Allowances allowed = 0;
  bool full = false;
  std::optional<double> timeout;  ///< Replaces the case's own.
  std::int64_t repeat = 1;
  std::string variant;  ///< Only this one.
  bool explain = true;  ///< Diagnose drift, find `needs`, and name the frames of a backtrace.
  bool confirm = true;  ///< Run a failure again in a fresh worker.
  Screening screening = Screening::automatic;
  double timed_for = 0;            ///< If not 0, the passes are repeated for about this many seconds, and timed.
  std::int64_t confirmations = 1;  ///< How often a failure must come again to be no `flaky`.
};

struct Outcome {
  Result result;
  /// Whether `allclose` at each of kPeerTolerances would have failed on the same outputs.
  std::array<bool, kPeerTolerances.size()> allclose_fails{};
  std::vector<std::string> variants;  ///< If there are any, nothing ran: the backend offers these instead.
  std::vector<double> forward_seconds;
  std::vector<double> backward_seconds;
  History earlier;  ///< For a finding that may depend on them, the runs that its worker had had.
};

/// After a finding that may have damaged the worker, that is discarded.
Outcome attempt(Case& test, Backend& backend, const std::string& variant, const CheckOptions& options);

}  // namespace opdiff
