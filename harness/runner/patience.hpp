// How long the runner waits for a worker.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "harness/system/stopwatch.hpp"

namespace opdiff {

/// However short a case's time limit, a worker gets this long for what is not the case: starting, errands and closing.
inline constexpr double kLeastPatience = 5;

/// Time that the worker spends waiting for a core does not count, so that a busy machine does not look like a hang.
class Patience {
 public:
  Patience(pid_t worker, double seconds) : worker_(worker), seconds_(seconds) {}

  bool has_run_out();
  double seconds() const { return seconds_; }

 private:
  pid_t worker_;
  double seconds_;
  Stopwatch waited_;
  std::optional<double> kept_before_;  // Not read for a prompt answer.
};

/// A framework's first import, or a compilation, can take minutes. So `timeout` limits only a spell in which the
/// worker and all that it has started do nothing. A long wait is announced on standard error.
class StartPatience {
 public:
  StartPatience(pid_t worker, std::string name, std::optional<double> timeout);

  bool has_run_out();
  /// The limit that was reached.
  double seconds() const { return stalled_ ? *idle_limit_ : whole_.seconds(); }

 private:
  pid_t worker_;
  std::string name_;
  Patience whole_;
  std::optional<double> idle_limit_;
  Stopwatch waited_;
  double next_look_ = 1;
  double next_word_ = 10;
  double last_busy_ = 0;
  long ticks_ = 0;
  bool stalled_ = false;
};

}  // namespace opdiff
