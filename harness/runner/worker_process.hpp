// A worker as the runner sees it: a process that answers, dies or hangs.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <vector>

#include "harness/system/system.hpp"
#include "harness/worker/link.hpp"

namespace opdiff {

/// Thrown when a worker gives no answer. By then it is dead.
struct WorkerLost {
  bool timed_out = false;
  int wait_status = 0;
  double limit = 0;      ///< If it timed out, after how many seconds.
  bool garbled = false;  ///< Something else wrote to its socket, and it was killed for that.
};

/// The worker is killed when the thread that started it ends, so it must be destroyed on that thread or before.
class WorkerProcess {
 public:
  /// Starts lib/opdiff/opdiff-worker. `variables`, each NAME=VALUE, are set on top of the runner's own.
  WorkerProcess(const std::vector<std::string>& arguments, const std::vector<std::string>& variables);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // These throw WorkerLost and Interrupted. patience.hpp says how the time is counted.
  /// Its first message, which comes unasked. `name` is for the user, if that takes long.
  std::string greeting(const std::string& name, std::optional<double> timeout);
  std::string ask(std::string_view request, double seconds);
  /// Lets an idle worker close its backend and exit. It is lost unless its status is 0.
  void finish(double seconds);

  Window& window() const { return *reinterpret_cast<Window*>(window_->data()); }
  /// The end of what it has printed since the last call.
  std::string take_log();

 private:
  /// Sends and receives until there is an answer, or `has_run_out` says to stop waiting.
  std::optional<std::string> exchange(std::string_view unsent, const std::function<bool()>& has_run_out);
  /// The first whole answer in what has been received.
  std::optional<std::string> take_answer();
  [[noreturn]] void give_up(double limit);
  void read_log();
  bool has_exited() const;
  /// Waits a little for it to exit, then kills it and all that it started. Returns its wait status.
  int end(double patience);

  Descriptor socket_;
  Descriptor output_;
  std::optional<Mapping> window_;
  pid_t pid_ = 0;
  int wait_status_ = 0;
  std::string received_;
  std::string log_;
};

}  // namespace opdiff
