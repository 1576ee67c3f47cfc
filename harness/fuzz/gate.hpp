// The one place where a shrink step is accepted: a proposal must be simpler, and fail in the same way.
#pragma once

#include "harness/fuzz/sketch.hpp"
#include "harness/runner/check.hpp"
#include "harness/system/stopwatch.hpp"

namespace opdiff {

/// Two findings count as the same failure if these agree: the verdict, and for an error its words.
std::string symptom_of(const Result& result);

/// The same arguments with other values, which is what a backend's caches must tell apart.
Sketch twin_of(Sketch sketch);

/// A case that fails, and how to make it fail.
struct Failure {
  Sketch sketch;
  Result result;
  bool after_twin = false;  ///< It fails only once its twin has run in the same worker.
};

/// Runs the sketch in the failure's way. Returns the result with the failure's symptom, or else the gravest.
Result rerun(const Failure& failure, const Sketch& sketch, Backend& backend, CheckOptions options);

class Gate {
 public:
  enum class Trial { same_failure, passes, other };

  Gate(Failure failure, Backend& backend, CheckOptions options);

  const Sketch& best() const { return failure_.sketch; }
  Verdict verdict() const { return failure_.result.verdict; }
  /// Takes a settled sketch. Returns whether it is the best now.
  bool offer(const std::optional<Sketch>& proposal);
  /// Runs no case twice. Past a limit, the answer is `other`.
  Trial trial(const Sketch& sketch);

  void limit_runs(std::int64_t most) { most_runs_ = most; }
  void limit_minutes(std::optional<double> most) { most_minutes_ = most; }
  bool is_spent() const { return runs_ >= most_runs_ || (most_minutes_ && stopwatch_.seconds() > *most_minutes_ * 60); }
  std::int64_t runs() const { return runs_; }
  std::int64_t steps() const { return steps_; }

 private:
  Failure failure_;
  Backend& backend_;
  CheckOptions options_;
  std::map<std::string, Trial> trials_;  // By the case's hash.
  std::int64_t most_runs_ = 0;
  std::optional<double> most_minutes_;
  Stopwatch stopwatch_;
  std::int64_t runs_ = 0;
  std::int64_t steps_ = 0;
};

}  // namespace opdiff
