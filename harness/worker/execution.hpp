// One run of one case in a worker: the backend's steps, and then the checks that need no reference.
#pragma once

#include "harness/worker/host_call.hpp"

namespace opdiff {

class Execution {
 public:
  Execution(RunRequest request, const opdiff_backend& backend, opdiff_session& session, Device& device);

  RunReply run();
  /// An output that `run` named as readable.
  const Buffer& output(const std::string& name) { return call_.result(name)->buffer; }

 private:
  /// Nothing if the step went well. Its time is added to `seconds`, if that is given.
  std::optional<RunReply> step(const char* name, opdiff_status (*function)(opdiff_call*),
                               std::vector<double>* seconds = nullptr);
  std::optional<RunReply> run_passes(bool timed);
  std::optional<RunReply> repeat_passes();
  std::optional<RunReply> run_steps();
  std::optional<RunReply> check_memory();
  std::optional<RunReply> check_outputs();
  RunReply decide(const std::optional<RunReply>& stopped);
  bool is_due(const OutputSpec& spec) const { return spec.gradient ? backward_done_ : forward_done_; }

  RunRequest request_;
  const opdiff_backend& backend_;
  Device& device_;
  HostCall call_;
  bool forward_done_ = false;
  bool backward_done_ = false;
  std::vector<double> forward_seconds_;
  std::vector<double> backward_seconds_;
};

}  // namespace opdiff
