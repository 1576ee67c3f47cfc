// summary.md: a short account for a CI job's page or a pull request.
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "reports/conclusion.hpp"
#include "reports/formats.hpp"
#include "reports/layers.hpp"
#include "reports/printable.hpp"
#include "reports/wording.hpp"

namespace opdiff {
namespace {

// Together these keep the file under the 1 MiB that GitHub allows a step's summary.
constexpr std::size_t kMostItems = 25;
constexpr std::size_t kLongestText = 1000;

/// Users' text goes in a code span, where nothing is markup, a link or a mention. Lists are used rather than tables,
/// in which a `|` would end even a code span.
std::string code(std::string_view text) {
  std::string shown = printable(text.substr(0, kLongestText));
  if (shown.size() > kLongestText || text.size() > kLongestText) shown = printable(shown.substr(0, kLongestText)) + "…";
  std::string fence = "`";
  while (shown.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0} {1} {0}", fence, shown);
}

template <class Items, class Describe>
std::string section(std::string_view heading, const Items& items, Describe describe) {
  if (items.empty()) return "";
  std::string text = fmt::format("\n### {}\n\n", heading);
  for (std::size_t i = 0; i < std::min(items.size(), kMostItems); ++i)
    text += fmt::format("- {}\n", describe(items[i]));
  if (items.size() > kMostItems) text += fmt::format("- and {} more, in index.html\n", items.size() - kMostItems);
  return text;
}

std::string findings_section(std::string_view heading, const std::vector<const Result*>& findings) {
  return section(heading, group_by_cause(findings), [](const Group& group) {
    const Result& first = *group.first;
    return fmt::format("**{}**, {}: {}{}\n  - {}\n  - {}", name_of(first.verdict), amount(group.count, "result"),
                       group.count > 1 ? "such as " : "", code(title_of(first)), code(first.message),
                       code(first.reproduce));
  });
}

std::string changes_section(std::string_view heading, const Report& report, ChangeKind kind) {
  if (!report.comparison) return "";
  // Not equal_range, whose subrange clang-tidy 14 cannot parse.
  const auto first = std::ranges::lower_bound(report.comparison->changes, kind, {}, &Change::kind);
  const auto last = std::ranges::upper_bound(report.comparison->changes, kind, {}, &Change::kind);
  return section(heading, std::span(first, last), [](const Change& change) {
    return fmt::format("{}: {}", code(title_of(change)), code(change.message));
  });
}

std::vector<std::string> environment_items(const Report& report) {
  std::vector<std::string> items;
  if (report.comparison) {
    for (const EnvironmentChange& change : report.comparison->environment) {
      items.push_back(
          fmt::format("**changed:** {} was {}, now {}", code(change.name), code(change.was), code(change.now)));
    }
  }
  for (const auto& [name, backend] : report.environment.backends) {
    std::string text = backend.unavailable.empty() ? backend.device : "cannot run: " + backend.unavailable;
    for (const auto& [library, version] : backend.libraries) text += fmt::format(", {} {}", library, version);
    items.push_back(fmt::format("{}: {}", code(name), code(text)));
  }
  return items;
}

}  // namespace

void write_markdown(const Report& report, StagedFile& file) {
  const Conclusion conclusion = conclusion_of(report);
  file.write(fmt::format("## opdiff {}\n\n{}.\n", conclusion.headline, tally_of(conclusion)));
  for (const FirstWrong& first : first_wrong_layers(report)) {
    file.write(fmt::format("\n{}.\n", first_wrong_line(report, first, code)));
  }
  for (const std::string& name : conclusion.bystanders) file.write(bystander_line(code(name)) + '\n');
  if (report.comparison) {
    file.write(fmt::format("\nCompared with {}.\n", code(report.comparison->baseline)));
    if (report.comparison->left_out > 0) file.write(left_out_line(*report.comparison) + '\n');
  }

  const std::vector<const Change*> changes = changes_by_result(report);
  std::vector<const Result*> fresh;
  std::vector<const Result*> known;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (!is_finding(report.results[i].verdict)) continue;
    (is_known(changes[i]) ? known : fresh).push_back(&report.results[i]);
  }
  file.write(findings_section(report.comparison ? "Newly failing" : "Findings", fresh));
  file.write(changes_section("Lost coverage", report, ChangeKind::lost_coverage));
  file.write(findings_section("Still failing", known));
  file.write(changes_section("Fixed", report, ChangeKind::fixed));
  file.write(changes_section("Closer to the bound", report, ChangeKind::bound_grew));
  file.write(changes_section("Notes", report, ChangeKind::note));
  file.write(section("Skipped", group_skips(report), [](const Group& group) {
    return fmt::format("{} on {}: {}", group.count, code(group.first->backend), code(group.cause));
  }));
  file.write(section("Environment", environment_items(report), [](const std::string& item) { return item; }));
}

}  // namespace opdiff
