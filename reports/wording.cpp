#include "reports/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "reports/printable.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kLogLines = 8;
constexpr std::size_t kFrames = 10;

void add_block(std::vector<std::string>& lines, std::string_view heading, const std::vector<std::string>& block) {
  if (block.empty()) return;
  lines.emplace_back(heading);
  for (const std::string& line : block) lines.push_back("  " + line);
}

}  // namespace

std::string amount(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view label_of(ChangeKind kind) {
  constexpr std::array<std::string_view, kChangeNames.size()> kLabels{
      "newly failing", "lost coverage", "still failing", "fixed", "closer to the bound", "notes"};
  return kLabels[static_cast<std::size_t>(kind)];
}

std::string title_of(std::string_view case_name, std::string_view backend, std::string_view variant) {
  std::string title = fmt::format("{} on {}", case_name, backend);
  if (!variant.empty()) title += fmt::format(" ({})", variant);
  return printable(title);
}

std::vector<std::string> finding_lines(const Result& result) {
  std::vector<std::string> lines{printable(result.message)};
  if (!result.needs.empty()) lines.push_back(printable(fmt::format("needs: {}", fmt::join(result.needs, " or "))));
  if (!result.signal.empty()) lines.push_back("signal: " + printable(result.signal));

  std::vector<std::string> log = printable_lines(result.log);
  if (log.size() > kLogLines) log.erase(log.begin(), log.end() - kLogLines);
  add_block(lines, "last output:", log);

  std::vector<std::string> frames = printable_lines(result.backtrace);
  if (frames.size() > kFrames) frames.resize(kFrames);
  add_block(lines, "backtrace:", frames);

  if (!result.reproduce.empty()) lines.push_back("reproduce: " + printable(result.reproduce));
  return lines;
}

std::string tally_of(const Conclusion& conclusion) {
  std::string tally = fmt::format("{} pass", conclusion.count(Verdict::pass));
  std::vector<std::string> caveats;
  if (conclusion.forward_only_passes > 0) {
    caveats.push_back(fmt::format("{} forward only, with no gradient checked", conclusion.forward_only_passes));
  }
  if (conclusion.weak_passes > 0) {
    caveats.push_back(fmt::format("{} weak, with bounds too wide to prove much", conclusion.weak_passes));
  }
  if (!caveats.empty()) tally += fmt::format(" ({})", fmt::join(caveats, "; "));
  for (std::size_t verdict = 1; verdict < kVerdictNames.size(); ++verdict) {
    if (conclusion.verdicts[verdict] > 0)
      tally += fmt::format(", {} {}", conclusion.verdicts[verdict], kVerdictNames[verdict]);
  }
  return tally;
}

std::string bystander_line(std::string_view shown_name) {
  return fmt::format("{} offers none of the selected ops.", shown_name);
}

std::string left_out_line(const Comparison& comparison) {
  if (comparison.left_out == 0) return "";
  return fmt::format("Not compared: {} of the baseline, outside this run's filter or shard.",
                     amount(comparison.left_out, "result"));
}

std::vector<Group> group_by_cause(const std::vector<const Result*>& results) {
  std::vector<Group> groups;
  std::map<std::tuple<std::string_view, Verdict, std::string_view>, std::size_t> places;
  for (const Result* result : results) {
    const std::string_view cause = result->cause.empty() ? result->message : result->cause;
    const auto [place, is_new] = places.try_emplace({result->backend, result->verdict, cause}, groups.size());
    if (is_new) groups.push_back({result, 0, printable(cause)});
    ++groups[place->second].count;
  }
  std::ranges::stable_sort(groups, std::ranges::greater(), &Group::count);
  return groups;
}

std::vector<Group> group_skips(const Report& report) {
  std::vector<const Result*> skips;
  for (const Result& result : report.results) {
    if (result.verdict == Verdict::skip) skips.push_back(&result);
  }
  return group_by_cause(skips);
}

}  // namespace opdiff
