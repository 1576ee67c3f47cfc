#include "harness/runner/inquiry.hpp"

#include "harness/system/text.hpp"

namespace opdiff {

Inquiry::Inquiry(const RunOptions& options, const Environment& environment, const Suite& suite, const CaseIndex& index,
                 Backend& backend)
    : options_(options), environment_(environment), suite_(suite), index_(index), backend_(backend) {}

Replay Inquiry::replay() { return {suite_, index_, backend_, options_.check}; }

std::vector<const SuiteEntry*> Inquiry::entries_of(const History& runs) const {
  std::vector<const SuiteEntry*> entries;
  for (const PastRun& run : runs) {
    const SuiteEntry* entry = &suite_[index_.at(run.case_name)];
    if (entries.empty() || entries.back() != entry) entries.push_back(entry);
  }
  return entries;
}

void Inquiry::hear_ending() {
  std::optional<BadEnding> ending = backend_.take_bad_ending();
  if (!ending) return;
  const bool hung = ending->result.verdict == Verdict::timeout;  // Each replay would wait as long.
  if (auto fault = ending->in_close || hung ? std::nullopt : replay().find_late_fault(ending->history)) {
    return late_faults.push_back(*std::move(fault));
  }
  if (closing) return;
  Result& result = closing.emplace(std::move(ending->result));
  result.case_name = kClosing;
  result.backend = backend_.spec().name;
  const History spoilers = hung ? History() : replay().find_spoilers_of_close(ending->history);
  result.reproduce = reproduce_line(options_, environment_, entries_of(spoilers), result);
}

bool Inquiry::acquits(const Outcome& outcome) {
  const std::vector<Verdict>& verdicts = outcome.result.verdicts;
  if (outcome.earlier.empty() || verdicts.empty()) return false;
  if (verdicts[0] != Verdict::crash && verdicts[0] != Verdict::memory && verdicts[0] != Verdict::drift) return false;
  backend_.retire_worker();
  hear_ending();
  std::optional<LateFault> fault = replay().find_late_fault(outcome.earlier);
  if (!fault) return false;
  late_faults.push_back(*std::move(fault));
  return true;
}

void Inquiry::complete(Outcome& outcome) {
  Result& result = outcome.result;
  History runs;
  if (!outcome.earlier.empty() && !result.verdicts.empty()) {
    backend_.retire_worker();
    hear_ending();
    runs = replay().find_prelude(outcome.earlier, result);
  }
  const std::vector<const SuiteEntry*> prelude = entries_of(runs);
  if (!prelude.empty()) {
    result.message +=
        fmt::format("; it fails again after {} in the same worker",
                    prelude.size() == 1 ? in_quotes(prelude[0]->name) : counted(std::ssize(prelude), "case"));
  }
  runs.push_back({result.case_name, result.variant});
  const bool one_variant = std::ranges::count(runs, result.variant, &PastRun::variant) == std::ssize(runs);
  const Result all_variants{.backend = result.backend, .verdict = result.verdict};
  result.reproduce = reproduce_line(options_, environment_, entries_of(runs), one_variant ? result : all_variants);
}

bool Inquiry::charge(const LateFault& fault, Result& result) {
  const Result& ending = fault.ending;
  if (result.variant != fault.run.variant || (result.verdict == ending.verdict && result.cause == ending.cause)) {
    return false;
  }
  result.verdict = ending.verdict;
  result.verdicts.clear();
  for (const auto part : {&Result::message, &Result::cause, &Result::signal, &Result::log, &Result::backtrace}) {
    result.*part = ending.*part;
  }
  result.spilled_at = -1;
  return true;
}

}  // namespace opdiff
