#include "reports/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reports/wording.hpp"

namespace opdiff {
namespace {

std::string shortfall_of(const Report& report, const Conclusion& conclusion) {
  if (report.not_run > 0) return amount(report.not_run, "planned (case, backend) pair") + " did not run";
  if (conclusion.findings + conclusion.count(Verdict::pass) > 0) return "";
  return report.results.empty() ? "nothing ran" : "nothing was checked, as every case was skipped";
}

std::string totals_of(const Report& report, const Conclusion& conclusion) {
  const std::string results = amount(std::ssize(report.results), "result");
  if (!report.comparison) {
    return fmt::format("{} in {}", conclusion.findings == 0 ? "no findings" : amount(conclusion.findings, "finding"),
                       results);
  }
  std::vector<std::string> parts;
  for (const ChangeKind kind :
       {ChangeKind::newly_failing, ChangeKind::lost_coverage, ChangeKind::still_failing, ChangeKind::fixed}) {
    if (parts.empty() && !is_regression(kind)) parts.emplace_back("no regressions");
    if (conclusion.count(kind) > 0) parts.push_back(fmt::format("{} {}", conclusion.count(kind), label_of(kind)));
  }
  return fmt::format("{} in {}", fmt::join(parts, ", "), results);
}

}  // namespace

Conclusion conclusion_of(const Report& report) {
  Conclusion conclusion;
  for (const Result& result : report.results) {
    ++conclusion.verdicts[static_cast<std::size_t>(result.verdict)];
    conclusion.findings += is_finding(result.verdict);
    conclusion.weak_passes +=
        result.verdict == Verdict::pass && std::ranges::any_of(result.outputs, &OutputResult::weak);
  }
  std::int64_t failures = conclusion.findings;
  if (report.comparison) {
    for (const Change& change : report.comparison->changes) ++conclusion.changes[static_cast<std::size_t>(change.kind)];
    failures = conclusion.count(ChangeKind::newly_failing) + conclusion.count(ChangeKind::lost_coverage);
  }
  conclusion.shortfall = shortfall_of(report, conclusion);

  const char* word = "PASSED";
  if (failures > 0 && report.not_run == 0) {
    conclusion.status = 1;
    word = "FAILED";
  } else if (!conclusion.shortfall.empty()) {
    conclusion.status = 3;
    word = "INCOMPLETE";
  }
  conclusion.headline = fmt::format("{}: {}", word, totals_of(report, conclusion));
  if (report.shard.count > 1)
    conclusion.headline += fmt::format(" of shard {}/{}", report.shard.index, report.shard.count);
  if (!conclusion.shortfall.empty()) conclusion.headline += "; " + conclusion.shortfall;
  return conclusion;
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
