#include "reports/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reports/wording.hpp"

namespace opdiff {
namespace {

std::string shortfall_of(const Report& report, const Outcome& outcome) {
  if (report.not_run > 0) return amount(report.not_run, "planned (case, backend) pair") + " did not run";
  if (outcome.findings + outcome.count(Verdict::pass) > 0) return "";
  return report.results.empty() ? "nothing ran" : "nothing was checked, as every case was skipped";
}

std::string totals_of(const Report& report, const Outcome& outcome) {
  const std::string results = amount(std::ssize(report.results), "result");
  if (!report.comparison) {
    return fmt::format("{} in {}", outcome.findings == 0 ? "no findings" : amount(outcome.findings, "finding"),
                       results);
  }
  std::vector<std::string> parts;
  for (const ChangeKind kind :
       {ChangeKind::newly_failing, ChangeKind::lost_coverage, ChangeKind::still_failing, ChangeKind::fixed}) {
    if (parts.empty() && !is_regression(kind)) parts.emplace_back("no regressions");
    if (outcome.count(kind) > 0) parts.push_back(fmt::format("{} {}", outcome.count(kind), label_of(kind)));
  }
  return fmt::format("{} in {}", fmt::join(parts, ", "), results);
}

}  // namespace

Outcome outcome_of(const Report& report) {
  Outcome outcome;
  for (const Result& result : report.results) {
    ++outcome.verdicts[static_cast<std::size_t>(result.verdict)];
    outcome.findings += is_finding(result.verdict);
    outcome.weak_passes += result.verdict == Verdict::pass && std::ranges::any_of(result.outputs, &OutputResult::weak);
  }
  std::int64_t failures = outcome.findings;
  if (report.comparison) {
    for (const Change& change : report.comparison->changes) ++outcome.changes[static_cast<std::size_t>(change.kind)];
    failures = outcome.count(ChangeKind::newly_failing) + outcome.count(ChangeKind::lost_coverage);
  }
  outcome.shortfall = shortfall_of(report, outcome);

  const char* word = "PASSED";
  if (failures > 0) {
    outcome.status = 1;
    word = "FAILED";
  } else if (!outcome.shortfall.empty()) {
    outcome.status = 3;
    word = "INCOMPLETE";
  }
  outcome.headline = fmt::format("{}: {}", word, totals_of(report, outcome));
  if (report.shard.count > 1)
    outcome.headline += fmt::format(" of shard {}/{}", report.shard.index, report.shard.count);
  if (!outcome.shortfall.empty()) outcome.headline += "; " + outcome.shortfall;
  return outcome;
}

std::vector<const Change*> changes_by_result(const Report& report) {
  std::vector<const Change*> changes(report.results.size());
  if (!report.comparison) return changes;
  for (const Change& change : report.comparison->changes) {
    if (change.result >= 0) changes[change.result] = &change;
  }
  return changes;
}

}  // namespace opdiff
