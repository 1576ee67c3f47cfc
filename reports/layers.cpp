#include "reports/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reports/conclusion.hpp"
#include "reports/wording.hpp"

namespace opdiff {

std::vector<const Result*> findings_by_step(const Report& report) {
  std::vector<const Result*> findings;
  for (const Result& result : report.results) {
    if (is_from_model(result) && is_finding(result.verdict)) findings.push_back(&result);
  }
  std::ranges::stable_sort(findings, {}, &Result::step);
  return findings;
}

std::vector<FirstWrong> first_wrong_layers(const Report& report) {
  const std::vector<const Change*> changes = changes_by_result(report);
  std::vector<FirstWrong> firsts;
  std::set<std::string_view> backends;
  for (const Result* finding : findings_by_step(report)) {
    if (is_known(changes[finding - report.results.data()]) || !backends.insert(finding->backend).second) continue;
    const auto is_earlier_skip = [&](const Result& other) {
      return other.verdict == Verdict::skip && other.backend == finding->backend && is_from_model(other) &&
             other.step < finding->step;
    };
    firsts.push_back({finding, std::ranges::count_if(report.results, is_earlier_skip)});
  }
  return firsts;
}

std::string first_wrong_line(const Report& report, const FirstWrong& first, std::string (*shown)(std::string_view)) {
  const Result& result = *first.result;
  return fmt::format("First {}wrong layer on {}: {} ({}){}", report.comparison ? "newly " : "", shown(result.backend),
                     shown(result.layer), shown(result.op),
                     first.skipped > 0 ? ", after " + amount(first.skipped, "skipped case") : "");
}

}  // namespace opdiff
