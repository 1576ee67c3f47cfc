#include "reports/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reports/fingerprint.hpp"
#include "reports/printable.hpp"
#include "reports/wording.hpp"

namespace opdiff {
namespace {

/// What a backend did with the cases that have values to check.
struct Effort {
  bool offers_an_op = false;
  bool had_values = false;
  bool checked = false;
  bool fails_the_run = false;
};

bool checks_a_value(const Result& result) {
  // A flaky result keeps the run that failed.
  return std::ranges::count(result.verdicts, Verdict::pass) > 0 ||
         (result.verdict != Verdict::skip && std::ranges::any_of(result.outputs, &OutputResult::checked));
}

std::map<std::string, Effort> efforts_of(const Report& report) {
  std::map<std::string, Effort> efforts;
  const std::vector<const Change*> changes = changes_by_result(report);
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Result& result = report.results[i];
    Effort& effort = efforts[result.backend];
    effort.fails_the_run |= is_finding(result.verdict) && !is_known(changes[i]);
    if (result.cause == kOpNotOffered || result.case_name == kClosing) continue;
    effort.offers_an_op = true;
    // A case that must be rejected has no outputs.
    if (std::ranges::none_of(result.outputs, &OutputResult::elements)) continue;
    effort.had_values = true;
    effort.checked |= checks_a_value(result);
  }
  return efforts;
}

/// Those that were named must each check a value. Of those that were taken by default, one must.
std::vector<std::string> idle_backends(const Report& report, const std::map<std::string, Effort>& efforts) {
  const bool any_checked = std::ranges::any_of(efforts, [](const auto& each) { return each.second.checked; });
  std::vector<std::string> names;
  for (const auto& [name, effort] : efforts) {
    const auto info = report.environment.backends.find(name);
    const bool named = info != report.environment.backends.end() && info->second.named;
    if (effort.had_values && !effort.checked && !effort.fails_the_run && (named || !any_checked)) names.push_back(name);
  }
  return names;
}

std::string shortfall_of(const Report& report, const Conclusion& conclusion, const std::vector<std::string>& idle) {
  if (report.not_run > 0) return amount(report.not_run, "planned (case, backend) pair") + " did not run";
  for (const auto& [path, file] : report.loaded) {
    if (file.fingerprint == kChangedDuringRun) return printable(path) + " changed during the run";
  }
  if (!report.unmatched.empty())
    return printable(fmt::format("no case matches {}", fmt::join(report.unmatched, " or ")));
  if (conclusion.findings + conclusion.count(Verdict::pass) == 0) {
    return report.results.empty() ? "nothing ran" : "nothing was checked, as every case was skipped";
  }
  return idle.empty() ? "" : printable(fmt::format("no value was checked on {}", fmt::join(idle, " or ")));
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
    conclusion.forward_only_passes += result.verdict == Verdict::pass && result.forward_only;
  }
  std::int64_t failures = conclusion.findings;
  if (report.comparison) {
    for (const Change& change : report.comparison->changes) ++conclusion.changes[static_cast<std::size_t>(change.kind)];
    failures = conclusion.count(ChangeKind::newly_failing) + conclusion.count(ChangeKind::lost_coverage);
  }
  const std::map<std::string, Effort> efforts = efforts_of(report);
  conclusion.shortfall = shortfall_of(report, conclusion, idle_backends(report, efforts));
  for (const auto& [name, effort] : efforts) {
    if (!effort.offers_an_op && !effort.fails_the_run) conclusion.bystanders.push_back(name);
  }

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
