#include "harness/worker/execution.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "harness/system/float_mode.hpp"
#include "harness/system/stopwatch.hpp"
#include "harness/system/text.hpp"
#include "harness/worker/crash_handler.hpp"
#include "harness/worker/memory_checks.hpp"

namespace opdiff {
namespace {

// The C interface has no status for it.
bool blames_memory(std::string_view reason) {
  const std::string words = lower_case(reason.substr(0, 1000));
  return std::ranges::any_of(std::array{"out of memory", "enough memory", "little memory", "insufficient memory",
                                        "not allocate", "to allocate", "alloc failed", "allocation failed"},
                             [&](const char* phrase) { return words.find(phrase) != std::string::npos; });
}

// A backend's child whose exec failed may return here, and would answer the runner a second time.
void end_if_forked(pid_t worker) {
  if (getpid() != worker) _exit(127);
}

}  // namespace

Execution::Execution(RunRequest request, const opdiff_backend& backend, opdiff_session& session, Pool& pool,
                     Lending lending, SuspectsByName suspects)
    : request_(std::move(request)),
      backend_(backend),
      pool_(pool),
      device_(pool.device()),
      earlier_suspects_(std::move(suspects)),
      call_(request_, session, pool, lending, earlier_suspects_.empty() ? Poison::first : Poison::second) {}

std::optional<RunReply> Execution::start_step(const char* name, Step function, std::vector<double>* seconds) {
  if (function == nullptr) return std::nullopt;
  call_.message.clear();
  note_step(unawaited_ = name);
  opdiff_status status = OPDIFF_FAILED;
  const auto call = [&] {
    try {
      status = function(call_.raw());
    } catch (const std::exception& error) {
      call_.message = error.what();
    }
  };
  const pid_t worker = getpid();
  if (const BackendFloatMode mode; seconds == nullptr) {
    call();
  } else {
    seconds->push_back(device_.time(call));
  }
  end_if_forked(worker);
  note_step("");

  if (call_.refusal) return call_.refusal;
  if (status == OPDIFF_OK) return std::nullopt;
  const std::string reason = call_.message.empty() ? "it gave no reason" : call_.message;
  if (status == OPDIFF_UNSUPPORTED)
    return RunReply{Verdict::skip, reason, std::string(blames_memory(reason) ? kTooLittleMemory : "")};
  if (request_.must_be_rejected) return RunReply{Verdict::pass, "rejected: " + reason};
  if (status == OPDIFF_INVALID) {
    return RunReply{Verdict::error, "the backend refused valid arguments: " + reason, "refused valid arguments"};
  }
  return RunReply{Verdict::error, fmt::format("`{}` failed: {}", name, reason), fmt::format("`{}` failed", name)};
}

void Execution::await() {
  note_step(unawaited_);
  device_.synchronize();  // A GPU reports its faults late.
  note_step(unawaited_ = "");
}

std::optional<RunReply> Execution::step(const char* name, Step function, std::vector<double>* seconds) {
  if (function == nullptr) return std::nullopt;
  std::optional<RunReply> stopped = start_step(name, function, seconds);
  await();
  return stopped;
}

std::optional<RunReply> Execution::query_and_lend() {
  if (auto stopped = start_step("query", backend_.query)) return stopped;
  if (request_.variant.empty() && !call_.variants.empty()) return RunReply{.variants = call_.variants};
  try {
    call_.lend_inputs();
  } catch (const OutOfMemory& error) {
    return RunReply{Verdict::skip, std::string("it needs ") + error.what(), std::string(kTooLittleMemory)};
  }
  pool_.paint_idle();
  return std::nullopt;
}

std::optional<RunReply> Execution::run_steps() {
  std::optional<RunReply> declined = query_and_lend();
  await();
  if (declined) return declined;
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
  if (backend_.backward == nullptr) no_backward_ = "the backend has no backward pass";
  if (!no_backward_.empty()) return std::nullopt;
  std::optional<RunReply> stopped = step("backward", backend_.backward, timed ? &backward_seconds_ : nullptr);
  backward_done_ = !stopped;
  if (backward_done_ || stopped->verdict != Verdict::skip || call_.refusal || !stopped->cause.empty()) return stopped;
  no_backward_ = stopped->message;
  return std::nullopt;
}

std::optional<RunReply> Execution::repeat_passes() {
  constexpr double kWarmUpShare = 0.1;
  constexpr std::size_t kFewestRuns = 5;
  constexpr std::size_t kMostRuns = 1000;
  int repeats = 0;
  const auto again = [&](bool timed, bool is_judged = false) {
    call_.restore_inputs(is_judged ? 0 : ++repeats);
    await();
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
    if (Loan* output = call_.result(spec.name)) output->buffer.paint(call_.loans().poison_of(spec.dtype));
  }
  return again(false, true);
}

void Execution::release() {
  if (backend_.release == nullptr) return;
  note_step(unawaited_ = "release");
  const BackendFloatMode mode;
  backend_.release(call_.raw());
  note_step("");
}

void Execution::start_scans() {
  if (!call_.loans().all().empty()) pool_.find_strays(strays_in_pool_);
  for (Loan& loan : call_.loans().all()) loan.buffer.find_strays(loan.strays);
  for (const Operand& operand : request_.operands) {
    if (Loan* input = read_only(operand)) input->buffer.take_checksum();
  }
  for (const OutputSpec& spec : request_.outputs) {
    Loan* output = finished(spec);
    if (output == nullptr || output->role != Loan::Role::output) continue;  // One that is in place had no poison.
    output->buffer.find_pattern(call_.loans().poison_of(spec.dtype), output->unwritten);
  }
}

void Execution::start_reads(std::uint64_t* window) {
  const auto places = places_in_window(request_.outputs);
  if (places.empty()) return;
  for (const OutputSpec& spec : request_.outputs) {
    if (const Loan* output = finished(spec)) {
      output->buffer.read({0, element_count(output->buffer.shape())}, nullptr, window + places.at(spec.name));
    }
  }
}

Loan* Execution::read_only(const Operand& operand) {
  // An op that refused its arguments has not said which inputs it updates.
  if (request_.must_be_rejected || call_.may_change(operand)) return nullptr;
  return call_.loans().find(Loan::Role::input, operand.name);
}

std::optional<RunReply> Execution::check_memory() {
  for (const Loan& loan : call_.loans().all()) {
    if (auto finding = check_guards(loan)) return finding;
  }
  if (strays_in_pool_.count > 0) {
    return RunReply{Verdict::memory, "the backend wrote outside its buffers, to memory that an earlier case was lent",
                    "a write to an earlier case's memory"};
  }
  for (const Operand& operand : request_.operands) {
    const Loan* input = read_only(operand);
    if (input == nullptr) continue;
    if (auto finding = check_unchanged(*input, operand)) return finding;
  }
  return std::nullopt;
}

void Execution::sift_unwritten(Loan& output) {
  if (output.unwritten.count == 0 || !poison_may_be_right(output.buffer.dtype())) return;
  const Findings poisoned = std::exchange(output.unwritten, {});
  if (earlier_suspects_.empty()) {
    suspects_[output.name] = Suspects(device_, output.buffer, poisoned);
  } else if (const auto earlier = earlier_suspects_.find(output.name); earlier != earlier_suspects_.end()) {
    output.unwritten = earlier->second.confirmed_by(device_, output.buffer);
  }
}

std::optional<RunReply> Execution::check_outputs() {
  for (const OutputSpec& spec : request_.outputs) {
    if (!is_due(spec)) continue;
    Loan* output = call_.result(spec.name);
    if (output == nullptr) {
      return RunReply{.verdict = Verdict::shape,
                      .message = fmt::format("the backend gave no {}, which should be {}", in_quotes(spec.name),
                                             shape_text(spec.dtype, spec.shape)),
                      .cause = "no " + spec.name,
                      .misshapen_output = spec.name,
                      .actual_shape = "absent"};
    }
    sift_unwritten(*output);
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

RunReply Execution::with_facts(RunReply reply) {
  reply.algorithm = call_.algorithm();
  reply.forward_seconds = forward_seconds_;
  reply.backward_seconds = backward_seconds_;
  reply.no_backward = no_backward_;
  reply.declared = call_.raw()->declared;
  for (const OutputSpec& spec : request_.outputs) {
    if (const Loan* output = finished(spec)) reply.readable[spec.name] = output->buffer.strides();
  }
  return reply;
}

RunReply Execution::run(std::uint64_t* window) {
  try {
    const std::optional<RunReply> stopped = run_steps();
    release();
    start_scans();
    start_reads(window);
    await();
    return with_facts(decide(stopped));
  } catch (const DeviceFault& fault) {
    const std::string during = *unawaited_ == '\0' ? "" : fmt::format(" in `{}`", unawaited_);
    return {Verdict::crash, fmt::format("the device faulted{}: {}", during, fault.what()), "a device fault"};
  }
}

}  // namespace opdiff
