#include "harness/runner/attempt.hpp"

#include <fmt/ranges.h>

#include <filesystem>

#include "harness/cases/features.hpp"
#include "harness/runner/arguments.hpp"
#include "harness/runner/gpus.hpp"
#include "harness/runner/postmortem.hpp"
#include "harness/system/stopwatch.hpp"
#include "harness/system/text.hpp"
#include "harness/worker/recorded.hpp"

namespace opdiff {
namespace {

// From here on a case's memory matters to its neighbours.
constexpr double kLargeBytes = 256 << 20;

double time_limit(const Case& test, const CheckOptions& options) {
  // A minute for each 2^30 terms is slower than any scalar code.
  const double once =
      options.timeout.value_or(test.timeout.value_or(std::ceil(60 * std::max(1.0, test.work() / 0x1p30))));
  constexpr double kRunsOfASlowCase = 8;  // With its warm-up, and the last run that is judged.
  return options.timed_for > 0 ? kRunsOfASlowCase * once + 2 * options.timed_for : once;
}

// A backend may have changed its worker's folder.
std::string path_for_worker(const std::string& path) { return std::filesystem::absolute(path); }

RunRequest request_for(const Case& test, const BackendSpec& backend, const std::string& variant, Allowances allowed) {
  const Problem& problem = test.problem;
  RunRequest request{test.op->name, problem.dtype, variant, allowed, test.backward, test.must_be_rejected()};
  for (const Operand& operand : problem.operands) {
    request.operands.push_back(operand);
    // The runner's table of what the worker can make itself.
    if (operand.fill || !operand.file.empty()) request.operands.back().table.reset();
    if (!operand.file.empty()) request.operands.back().file = path_for_worker(operand.file);
  }
  request.attrs = problem.attrs;
  request.features = fmt::format("{}", fmt::join(features_of(test), " "));
  for (const Output& output : problem.outputs) {
    request.outputs.push_back({output.name, output.dtype, output.shape, output.kind == Output::Kind::gradient});
    if (backend.is_recorded() && test.recorded.contains(output.name)) {
      request.attrs[std::string(kRecordedPrefix) + output.name] = path_for_worker(test.recorded.at(output.name));
      request.attrs[std::string(kDTypePrefix) + output.name] = std::string(name_of(output.dtype));
    }
  }
  return request;
}

// Why the case is not one for this backend; empty if it is.
std::string feature_mismatch(const Case& test, const Backend& backend) {
  for (const std::string& feature : features_of(test)) {
    if (!backend.opts_in(feature)) return "the backend has not opted in to the feature " + feature;
  }
  if (test.valid_with.empty() || !backend.opts_in(test.valid_with)) return "";
  return "the arguments are valid for a backend with the feature " + test.valid_with;
}

void take_reply(const Case& test, const RunReply& reply, Result& result) {
  result.verdict = reply.verdict;
  result.message = reply.message;
  result.cause = reply.cause;
  result.algorithm = reply.algorithm;
  result.damaged = reply.damaged;
  result.forward_only = !reply.no_backward.empty();
  if (reply.verdict == Verdict::accepted) {
    result.message = "the backend accepted arguments that it must reject: " + test.rejection;
    result.cause = "accepted invalid arguments";
  }
  if (reply.misshapen_output.empty()) return;
  const auto expected = std::ranges::find(test.problem.outputs, reply.misshapen_output, &Output::name);
  const bool is_known = expected != test.problem.outputs.end();
  OutputResult& output = is_known ? result.outputs[expected - test.problem.outputs.begin()]
                                  : result.outputs.emplace_back(OutputResult{reply.misshapen_output});
  output.expected_shape = is_known ? shape_text(expected->dtype, expected->shape) : "absent";
  output.actual_shape = reply.actual_shape;
}

// What the worker found comes first: values that were never written are wrong too, but that says less.
void take_judgement(Judgement judgement, Outcome& outcome) {
  Result& result = outcome.result;
  outcome.allclose_fails = judgement.allclose_fails;
  result.outputs = std::move(judgement.outputs);
  if (is_finding(result.verdict)) return;
  if (result.verdict == Verdict::skip && judgement.verdict != Verdict::drift) {
    result.message = "nothing failed in the forward pass, but " + result.message;
    return;
  }
  result.verdict = judgement.verdict;
  result.message = std::move(judgement.message);
  result.cause = std::move(judgement.cause);
  result.needs = std::move(judgement.needs);
}

void run_and_judge(Case& test, Backend& backend, const CheckOptions& options, Outcome& outcome) {
  Result& result = outcome.result;
  if (test.broken) throw BrokenReference(*test.broken);
  const Allowances granted = test.allowed | options.allowed;
  RunRequest request = request_for(test, backend.spec(), result.variant, granted);
  request.timed_for = options.timed_for;
  const RunReply reply = backend.run(std::move(request), time_limit(test, options));
  outcome.forward_seconds = reply.forward_seconds;
  outcome.backward_seconds = reply.backward_seconds;
  outcome.variants = reply.variants;
  const Allowances declared = backend.spec().is_recorded() ? test.recorded_with : reply.declared;
  const Allowances allowed = (granted | (backend.spec().strict ? 0 : declared)) & test.problem.allowances();
  result.allowed = allowance_names(allowed);
  take_reply(test, reply, result);
  if (!reply.readable.empty() && reply.misshapen_output.empty()) {
    const JudgeOptions judging{
        allowed,          test.worst_case, options.full, test.seed, options.explain && !is_finding(reply.verdict),
        options.screening};
    take_judgement(judge(test.problem, reply.readable, backend, judging), outcome);
    if (!test.bound_note.empty()) result.message += (result.message.empty() ? "" : "; ") + test.bound_note;
  }
  if (result.forward_only && result.verdict == Verdict::pass) {
    result.message = fmt::format("only the forward pass was checked: {}{}{}", reply.no_backward,
                                 result.message.empty() ? "" : "; ", result.message);
  }
  std::string log = backend.worker().take_log();
  if (is_finding(result.verdict)) result.log = std::move(log);
}

}  // namespace

Outcome attempt(Case& test, Backend& backend, const std::string& variant, const CheckOptions& options) {
  Outcome outcome{
      {test.name, test.op->name, std::string(name_of(test.problem.dtype)), "", backend.spec().name, variant}};
  Result& result = outcome.result;
  result.source = test.source;
  result.layer = test.layer;
  result.step = test.step;
  describe_arguments(test, result);
  for (const Output& output : test.problem.outputs)
    result.outputs.push_back({output.name, element_count(output.shape)});

  if (const Hello& hello = backend.open(); !hello.unavailable.empty()) {
    result.verdict = Verdict::crash;
    result.message = "the worker could not be started again: " + hello.unavailable;
    result.cause = "no worker";
    return outcome;
  }
  if (!backend.offers(test.op->name)) {
    result.message = "the backend does not offer " + test.op->name;
    result.cause = kOpNotOffered;
    return outcome;
  }
  result.message = result.cause = feature_mismatch(test, backend);
  if (!result.message.empty()) return outcome;

  std::unique_lock turn(large_case_turn(backend.spec()), std::defer_lock);
  if (test.bytes() > kLargeBytes) turn.lock();
  const Stopwatch stopwatch;
  try {
    run_and_judge(test, backend, options, outcome);
    if (result.verdict == Verdict::crash || result.verdict == Verdict::memory) backend.discard_worker();
    if (turn) backend.release_memory();
  } catch (const WorkerLost& loss) {
    describe_loss(loss, backend.worker(), options.explain, result);
    backend.discard_worker();
  } catch (const std::exception& error) {
    result.verdict = Verdict::error;
    result.message = std::string("the reference failed, not the backend: ") + error.what();
    result.cause = kBrokenReference;
    if (const auto* broken = dynamic_cast<const BrokenReference*>(&error)) result.log = broken->log;
    backend.discard_worker();
  }
  result.seconds = stopwatch.seconds();
  if (is_finding(result.verdict)) outcome.earlier = backend.history();
  if (outcome.variants.empty()) backend.history().push_back({test.name, variant});
  return outcome;
}

}  // namespace opdiff
