#include "harness/runner/check.hpp"

#include <fmt/core.h>

#include "harness/system/text.hpp"

namespace opdiff {
namespace {

// `finding` keeps its details, since they are what there is to look into.
Outcome as_flaky(Outcome finding, Verdict other, const std::string& history) {
  Result& result = finding.result;
  result.message = fmt::format("{}; when it was {}, {}", history, name_of(result.verdict), result.message);
  result.cause = "sometimes " + result.cause;
  result.verdicts = {result.verdict, other};
  result.verdict = Verdict::flaky;
  return finding;
}

// So that a baseline knows how much a failure varies.
void note_rerun(const Result& rerun, Result& result) {
  constexpr std::size_t kMostKept = 8;
  if (result.verdict == Verdict::crash && rerun.cause != result.cause) result.cause = kVaryingCrash;
  if (rerun.damaged != result.damaged) result.damaged = 0;
  for (std::size_t i = 0; i < std::min(rerun.outputs.size(), result.outputs.size()); ++i) {
    OutputResult& output = result.outputs[i];
    const Severity severity = rerun.outputs[i].severity();
    const bool is_new = severity != output.severity() && std::ranges::count(output.reruns, severity) == 0;
    if (severity.wrong > 0 && is_new && output.reruns.size() < kMostKept) output.reruns.push_back(severity);
  }
}

// Wider than the words that give a skip its cause, since a wrong guess here costs only a restart.
bool may_lack_memory(const Result& result) {
  if (result.verdict != Verdict::skip) return false;
  const std::string words = lower_case(result.cause + result.message);
  return std::ranges::any_of(std::array{"memory", "alloc", "oom", "space"},
                             [&](const char* word) { return words.find(word) != std::string::npos; });
}

// What a case lacks may be what earlier ones have leaked.
Outcome attempt_with_room(Case& test, Backend& backend, const std::string& variant, const CheckOptions& options) {
  Outcome outcome = attempt(test, backend, variant, options);
  if (!may_lack_memory(outcome.result) || !backend.retire_used_workers()) return outcome;
  return attempt(test, backend, variant, options);
}

Outcome settle(Outcome first, Case& test, Backend& backend, const CheckOptions& options) {
  const std::string variant = first.result.variant;
  const Verdict verdict = first.result.verdict;
  CheckOptions again = options;
  again.explain = options.explain && !is_finding(verdict);
  const std::int64_t runs = verdict == Verdict::pass ? options.repeat : 1;
  for (std::int64_t run = 2; run <= runs; ++run) {
    Outcome next = attempt_with_room(test, backend, variant, again);
    if (is_finding(next.result.verdict)) {
      return as_flaky(std::move(next), verdict, fmt::format("it passed until run {} of {}", run, runs));
    }
  }
  if (!is_finding(verdict) || !options.confirm) return first;

  backend.retire_worker();
  for (std::int64_t run = 0; run < std::max(options.repeat - 1, options.confirmations); ++run) {
    const Result next = attempt_with_room(test, backend, variant, again).result;
    if (next.verdict != verdict) {
      return as_flaky(std::move(first), next.verdict,
                      fmt::format("it gave {}, then {} in a fresh worker", name_of(verdict), name_of(next.verdict)));
    }
    note_rerun(next, first.result);
  }
  first.earlier = {};
  return first;
}

}  // namespace

std::vector<Outcome> check(Case& test, Backend& backend, const CheckOptions& options, std::string hash) {
  std::vector<Outcome> outcomes;
  Outcome plain = attempt_with_room(test, backend, "", options);
  std::vector<std::string> variants = plain.variants;
  if (!options.variant.empty() && !is_finding(plain.result.verdict)) {
    std::erase_if(variants, [&](const std::string& variant) { return variant != options.variant; });
    plain.result.verdict = Verdict::skip;
    plain.result.message = "the backend does not offer the variant " + options.variant + " for this case";
  }
  if (variants.empty()) outcomes.push_back(settle(std::move(plain), test, backend, options));
  for (const std::string& variant : variants) {
    outcomes.push_back(settle(attempt_with_room(test, backend, variant, options), test, backend, options));
  }
  if (hash.empty()) hash = test.hash();
  for (Outcome& outcome : outcomes) outcome.result.case_hash = hash;
  return outcomes;
}

}  // namespace opdiff
