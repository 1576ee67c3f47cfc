// A backend as the runner sees it: a long-lived worker that is started again whenever it is lost.
#pragma once

#include <memory>
#include <mutex>

#include "harness/compare/evaluate.hpp"
#include "harness/runner/backend_name.hpp"
#include "harness/runner/worker_process.hpp"
#include "harness/worker/protocol.hpp"

namespace opdiff {

/// The runs that one worker has had, in order.
struct PastRun {
  std::string case_name;
  std::string variant;
};
using History = std::vector<PastRun>;

/// A worker that died or hung after its last answer.
struct BadEnding {
  Result result;  ///< With only what describe_loss sets.
  bool in_close = false;
  History history;
};

/// It belongs to one thread, and must not outlive it. Only `read` and `read_tile` may be called from others.
class Backend : public OutputReader {
 public:
  explicit Backend(BackendSpec spec);
  ~Backend() override;

  const BackendSpec& spec() const { return spec_; }
  /// Starts a worker if there is none, and says what the backend is, or why it cannot run. A GPU in exclusive mode
  /// takes one process at a time, so this may end the GPU workers of the thread's other backends.
  const Hello& open();
  /// What the last `open` gave.
  const Hello& hello() const { return hello_; }
  /// Whether it has had to end another's worker to start its own, or the other way round.
  bool takes_turns() const { return takes_turns_; }
  bool offers(const std::string& op) const;
  bool opts_in(const std::string& feature) const;
  /// Kills it, so that the next case gets a fresh worker.
  void discard_worker() { worker_.reset(); }
  /// The same for a worker that is sound, which gets to close. A failure in that waits for `take_bad_ending`.
  void retire_worker();
  /// Retires this thread's workers that may hold memory from before this one's last run. Returns whether there were
  /// any.
  bool retire_used_workers();
  std::optional<BadEnding> take_bad_ending() { return std::exchange(bad_ending_, std::nullopt); }
  /// That of the present worker, or else of the last.
  History& history() { return history_; }

  // These need a successful `open`, and throw WorkerLost.
  WorkerProcess& worker() { return *worker_; }
  RunReply run(RunRequest request, double seconds);
  std::vector<double> read(const Output& output, std::span<const std::int64_t> positions) override;
  void read_tile(const Output& output, const Tile& tile, double* values) override;
  void release_memory();
  /// Does not throw WorkerLost, but says so.
  Rate copy_rate();

 private:
  void start_worker();
  /// Ends the GPU workers of this thread, and returns their backends.
  static std::vector<Backend*> vacate_gpus();
  /// Needs the lock.
  std::vector<double> read_packed(const Output& output, std::span<const std::int64_t> positions);
  void fetch(const Output& output, const Tile& tile, bool listed, double* values);
  /// Null unless the last run left all its outputs in the window.
  const char* in_window(const Output& output) const;

  BackendSpec spec_;
  Hello hello_;
  bool takes_turns_ = false;
  std::unique_ptr<WorkerProcess> worker_;
  std::map<std::string, std::int64_t> places_;
  std::mutex mutex_;
  History history_;
  std::optional<BadEnding> bad_ending_;
  bool hangs_in_close_ = false;
  double errand_seconds_ = 0;
  std::optional<WorkerLost> loss_;  // So that every reading thread reports the same one.
};

}  // namespace opdiff
