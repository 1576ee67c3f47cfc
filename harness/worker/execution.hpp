// One run of one case in a worker: the backend's steps, and then the checks that need no reference.
#pragma once

#include "harness/worker/host_call.hpp"

namespace opdiff {

class Execution {
 public:
  /// `suspects` are those of the case's first run, if this is its second.
  Execution(RunRequest request, const opdiff_backend& backend, opdiff_session& session, Pool& pool, Lending lending,
            SuspectsByName suspects = {});

  /// The outputs are left in `window` if they all fit, at the places that places_in_window gives.
  RunReply run(std::uint64_t* window);
  /// If `run` leaves any, only a finding is final: the case needs a second run, which is given them.
  SuspectsByName take_suspects() { return std::move(suspects_); }
  const RunRequest& request() const { return request_; }
  /// An output that `run` named as readable.
  const Buffer& output(const std::string& name) { return call_.result(name)->buffer; }

 private:
  using Step = opdiff_status (*)(opdiff_call*);

  /// Nothing if the step went well. Its time is added to `seconds`, if that is given.
  std::optional<RunReply> start_step(const char* name, Step function, std::vector<double>* seconds = nullptr);
  /// Waits for the device, and so for the step that was started last.
  void await();
  /// Both of those.
  std::optional<RunReply> step(const char* name, Step function, std::vector<double>* seconds = nullptr);
  std::optional<RunReply> query_and_lend();
  std::optional<RunReply> run_passes(bool timed);
  std::optional<RunReply> repeat_passes();
  std::optional<RunReply> run_steps();
  void release();
  void start_scans();
  void start_reads(std::uint64_t* window);
  std::optional<RunReply> check_memory();
  std::optional<RunReply> check_outputs();
  /// Leaves in `unwritten` only what is certain.
  void sift_unwritten(Loan& output);
  RunReply decide(const std::optional<RunReply>& stopped);
  RunReply with_facts(RunReply reply);
  /// Null unless the input was lent, and must not change.
  Loan* read_only(const Operand& operand);
  /// Null unless its pass has finished, and the backend asked for it.
  Loan* finished(const OutputSpec& spec) { return is_due(spec) ? call_.result(spec.name) : nullptr; }
  bool is_due(const OutputSpec& spec) const { return spec.gradient ? backward_done_ : forward_done_; }

  RunRequest request_;
  const opdiff_backend& backend_;
  Pool& pool_;
  Device& device_;
  const SuspectsByName earlier_suspects_;
  SuspectsByName suspects_;
  HostCall call_;
  const char* unawaited_ = "";  // The step whose work may still be on the device.
  Findings strays_in_pool_;
  bool forward_done_ = false;
  bool backward_done_ = false;
  std::string no_backward_;
  std::vector<double> forward_seconds_;
  std::vector<double> backward_seconds_;
};

}  // namespace opdiff
