// A worker as the runner sees it: a process that answers, dies or hangs.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "harness/system/system.hpp"
#include "harness/worker/link.hpp"

namespace opdiff {

/// Thrown when a worker gives no answer. By then it is dead.
struct WorkerLost {
  bool timed_out = false;
  int wait_status = 0;
};

/// The worker is killed when the thread that started it ends, so it must be destroyed on that thread or before.
class WorkerProcess {
 public:
  /// Starts lib/opdiff/opdiff-worker. `variables`, each NAME=VALUE, are set on top of the runner's own.
  WorkerProcess(const std::vector<std::string>& arguments, const std::vector<std::string>& variables);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// Both throw WorkerLost and Interrupted. Time that the worker spends waiting for a core does not count, so that a
  /// busy machine does not look like a hang.
  std::string receive(double seconds);
  std::string ask(std::string_view request, double seconds);
  /// Lets an idle worker close its backend and exit.
  void finish();

  Window& window() const { return *reinterpret_cast<Window*>(window_->data()); }
  /// The end of what it has printed since the last call.
  std::string take_log();

 private:
  void read_log();
  bool has_exited() const;
  /// Waits a little for it to exit, then kills it and all that it started. Returns its wait status.
  int end(double patience);

  Descriptor socket_;
  Descriptor output_;
  std::optional<Mapping> window_;
  pid_t pid_ = 0;
  int wait_status_ = 0;
  std::string log_;
};

}  // namespace opdiff
