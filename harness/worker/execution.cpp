#include "harness/worker/execution.hpp"

#include <fmt/core.h>

#include "harness/core/stopwatch.hpp"
#include "harness/core/text.hpp"
#include "harness/worker/crash_handler.hpp"
#include "harness/worker/memory_checks.hpp"

namespace opdiff {

Execution::Execution(RunRequest request, const opdiff_backend& backend, opdiff_session& session, Device& device)
    : request_(std::move(request)), backend_(backend), device_(device), call_(request_, session, device) {}

std::optional<RunReply> Execution::step(const char* name, opdiff_status (*function)(opdiff_call*),
                                        std::vector<double>* seconds) {
  if (function == nullptr) return std::nullopt;
  call_.message.clear();
  note_step(name);
  opdiff_status status = OPDIFF_FAILED;
  const auto call = [&] {
    try {
      status = function(call_.raw());
    } catch (const std::exception& error) {
      call_.message = error.what();
    }
  };
  if (seconds == nullptr) {
    call();
  } else {
    seconds->push_back(device_.time(call));
  }
  device_.synchronize();  // A GPU reports its faults late.
  note_step("");

  if (call_.refusal) return call_.refusal;
  if (status == OPDIFF_OK) return std::nullopt;
  const std::string reason = call_.message.empty() ? "it gave no reason" : call_.message;
  if (status == OPDIFF_UNSUPPORTED) return RunReply{Verdict::skip, reason};
  if (request_.must_be_rejected) return RunReply{Verdict::pass, "rejected: " + reason};
  if (status == OPDIFF_INVALID) {
    return RunReply{Verdict::error, "the backend refused valid arguments: " + reason, "refused valid arguments"};
  }
  return RunReply{Verdict::error, fmt::format("`{}` failed: {}", name, reason), fmt::format("`{}` failed", name)};
}

std::optional<RunReply> Execution::run_steps() {
  if (auto stopped = step("query", backend_.query)) return stopped;
  if (request_.variant.empty() && !call_.variants.empty()) return RunReply{.variants = call_.variants};
  try {
    call_.lend_inputs();
  } catch (const OutOfMemory& error) {
    return RunReply{Verdict::skip, std::string("it needs ") + error.what(), std::string(kTooLittleMemory)};
  }
  if (auto stopped = step("prepare", backend_.prepare)) return stopped;
  if (auto stopped = run_passes(false)) return stopped;
  return request_.timed_for > 0 ? repeat_passes() : std::nullopt;
}

std::optional<RunReply> Execution::run_passes(bool timed) {
  forward_done_ = backward_done_ = false;
  if (auto stopped = step("run", backend_.run, timed ? &forward_seconds_ : nullptr)) return stopped;
  if (request_.must_be_rejected) return RunReply{Verdict::accepted};
  forward_done_ = true;
  if (!request_.backward) return std::nullopt;
  if (backend_.backward == nullptr) return RunReply{Verdict::skip, "the backend has no backward pass"};
  if (auto stopped = step("backward", backend_.backward, timed ? &backward_seconds_ : nullptr)) return stopped;
  backward_done_ = true;
  return std::nullopt;
}

std::optional<RunReply> Execution::repeat_passes() {
  constexpr double kWarmUpShare = 0.1;
  constexpr std::size_t kFewestRuns = 5;
  constexpr std::size_t kMostRuns = 1000;
  const auto again = [&](bool timed) {
    call_.restore_updated_inputs();
    return run_passes(timed);
  };
  for (const Stopwatch warm_up; warm_up.seconds() < kWarmUpShare * request_.timed_for;) {
    if (auto stopped = again(false)) return stopped;
  }
  for (const Stopwatch timing;
       forward_seconds_.size() < (timing.seconds() < request_.timed_for ? kMostRuns : kFewestRuns);) {
    if (auto stopped = again(true)) return stopped;
  }
  // Once more on poisoned outputs, or a backend that does its work only the first time would pass, and seem quick.
  for (const OutputSpec& spec : request_.outputs) {
    if (Loan* output = call_.result(spec.name)) output->buffer.paint(poison_bits(spec.dtype, 0));
  }
  return again(false);
}

std::optional<RunReply> Execution::check_memory() {
  for (const Loan& loan : call_.loans().all()) {
    if (auto finding = check_guards(loan)) return finding;
  }
  // An op that refused its arguments has not said which inputs it updates.
  if (request_.must_be_rejected) return std::nullopt;
  for (const Operand& operand : request_.operands) {
    const Loan* input = call_.loans().find(Loan::Role::input, operand.name);
    if (input == nullptr || operand.updated) continue;
    if (auto finding = check_unchanged(*input, operand)) return finding;
  }
  return std::nullopt;
}

std::optional<RunReply> Execution::check_outputs() {
  for (const OutputSpec& spec : request_.outputs) {
    if (!is_due(spec)) continue;
    const Loan* output = call_.result(spec.name);
    if (output == nullptr) {
      return RunReply{.verdict = Verdict::shape,
                      .message = fmt::format("the backend gave no {}, which should be {}", in_quotes(spec.name),
                                             shape_text(spec.dtype, spec.shape)),
                      .cause = "no " + spec.name,
                      .misshapen_output = spec.name,
                      .actual_shape = "absent"};
    }
    if (auto finding = check_written(*output)) return finding;
  }
  return std::nullopt;
}

RunReply Execution::decide(const std::optional<RunReply>& stopped) {
  if (auto finding = check_memory()) return *finding;
  if (stopped && is_finding(stopped->verdict)) return *stopped;
  if (auto finding = check_outputs()) return *finding;
  return stopped.value_or(RunReply());
}

RunReply Execution::run() {
  const std::optional<RunReply> stopped = run_steps();
  if (backend_.release != nullptr) {
    note_step("release");
    backend_.release(call_.raw());
    device_.synchronize();
    note_step("");
  }
  RunReply reply = decide(stopped);
  reply.algorithm = call_.algorithm();
  reply.forward_seconds = forward_seconds_;
  reply.backward_seconds = backward_seconds_;
  reply.declared = call_.raw()->declared;
  for (const OutputSpec& spec : request_.outputs) {
    const Loan* output = call_.result(spec.name);
    if (is_due(spec) && output != nullptr) reply.readable[spec.name] = output->buffer.strides();
  }
  return reply;
}

}  // namespace opdiff
