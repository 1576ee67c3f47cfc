// A file of ops as the runner sees it: a worker that is started again whenever it is lost.
#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "harness/runner/worker_process.hpp"
#include "harness/worker/ops_protocol.hpp"

namespace opdiff {

/// Any thread may use it.
class OpsFile {
 public:
  /// Throws Invalid if the file cannot be loaded.
  OpsFile(std::string path, std::optional<double> timeout);

  const std::vector<OpDefinition>& ops() const { return ops_; }

  struct Reply {
    OpAnswer answer;  ///< A crash or a hang is a failure too.
    std::string log;
    bool lost = false;
  };

  Reply ask(const OpQuestion& question, double seconds);

 private:
  Reply start();
  Reply exchange(std::string request, double seconds);

  std::string path_;
  std::optional<double> timeout_;
  std::vector<OpDefinition> ops_;
  std::mutex mutex_;
  std::jthread parent_;  // A worker dies with the thread that started it, and those that ask come and go.
  std::unique_ptr<WorkerProcess> worker_;
};

}  // namespace opdiff
