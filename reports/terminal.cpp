#include "reports/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "reports/conclusion.hpp"
#include "reports/layers.hpp"
#include "reports/printable.hpp"
#include "reports/speed.hpp"
#include "reports/wording.hpp"

namespace opdiff {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kDim = "2";
constexpr std::int64_t kShortList = 20;
constexpr std::int64_t kFewReasons = 2;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string more_line(std::int64_t count, std::int64_t limit) {
  return count > limit ? fmt::format("  and {} more; --verbose and the report list them all\n", count - limit) : "";
}

// A long list would push the findings and the totals off the screen, so `brief` only counts it.
std::string skip_lines(const Report& report, std::int64_t limit, bool brief) {
  std::vector<Group> groups = group_skips(report);
  std::string others;
  if (brief && std::ssize(groups) > kFewReasons) {
    // Unlike a backend's refusals, a lack of memory is this machine's, and leaves unchecked what should have run.
    const auto left_out =
        std::erase_if(groups, [](const Group& each) { return each.first->cause != kTooLittleMemory; });
    if (left_out > 0) {
      others = fmt::format("{} for {}, which --verbose and the report list\n", groups.empty() ? "Skipped" : "  and",
                           amount(static_cast<std::int64_t>(left_out), groups.empty() ? "reason" : "other reason"));
    }
  }
  std::string text = groups.empty() ? "" : "Skipped:\n";
  for (std::int64_t i = 0; i < std::min(limit, std::ssize(groups)); ++i) {
    const Result& first = *groups[i].first;
    text += fmt::format("  {} on {}: {}", groups[i].count, printable(first.backend), groups[i].cause);
    if (first.cause == kTooLittleMemory) text += printable(fmt::format(" ({}: {})", first.case_name, first.message));
    text += '\n';
  }
  return text + more_line(std::ssize(groups), limit) + others;
}

std::string comparison_lines(const Comparison& comparison, const Conclusion& conclusion, std::int64_t limit) {
  std::string text = fmt::format("Against {}:\n", printable(comparison.baseline));
  for (const EnvironmentChange& change : comparison.environment) {
    text += printable(fmt::format("  {} was {}, now {}", change.name, change.was, change.now)) + '\n';
  }
  if (comparison.changes.empty()) text += "  no result changed\n";
  for (auto first = comparison.changes.begin(); first != comparison.changes.end();) {
    const std::int64_t count = conclusion.count(first->kind);
    text += fmt::format("{} ({}):\n", label_of(first->kind), count);
    for (auto change = first; change != first + std::min(count, limit); ++change) {
      text += fmt::format("  {}: {}\n", title_of(*change), printable(change->message));
    }
    text += more_line(count, limit);
    first += count;
  }
  if (comparison.left_out > 0) text += left_out_line(comparison) + '\n';
  return text;
}

}  // namespace

Terminal::Terminal(std::int64_t planned_pairs, bool verbose)
    : planned_(planned_pairs),
      verbose_(verbose),
      live_(isatty(STDOUT_FILENO) != 0 && variable("TERM") != "dumb"),
      coloured_(live_ && variable("NO_COLOR").empty()) {
  print("");
}

Terminal::~Terminal() {
  finished_ = true;
  print("");
}

void Terminal::note(std::string_view line) {
  const std::lock_guard lock(mutex_);
  print(printable(line) + '\n');
}

void Terminal::block(std::string_view heading, std::string_view lines) {
  const std::lock_guard lock(mutex_);
  print(fmt::format("{}: {}\n", printable(heading), fmt::join(printable_lines(lines), "\n    ")));
}

void Terminal::result(const Result& result) {
  const bool finding = is_finding(result.verdict);
  if (!finding && !verbose_) return;
  const std::lock_guard lock(mutex_);
  findings_ += finding;
  // A model's findings wait for the summary, since they do not come in its order.
  if (!finding || !is_from_model(result)) print(result_lines(result, finding));
}

std::string Terminal::result_lines(const Result& result, bool in_full) const {
  const std::string_view style = is_finding(result.verdict) ? kRed : result.verdict == Verdict::pass ? kGreen : kDim;
  std::string text =
      fmt::format("{} {}", styled(fmt::format("{:8}", name_of(result.verdict)), style), title_of(result));
  if (in_full) {
    for (const std::string& line : finding_lines(result)) text += fmt::format("\n{:8} {}", "", line);
  } else if (const std::string& why = is_finding(result.verdict) ? result.cause : result.message; !why.empty()) {
    text += ": " + printable(why);
  }
  return text + '\n';
}

// One bad kernel fails in every layer, and must not push the first off the screen.
std::string Terminal::model_lines(const Report& report) const {
  std::string text;
  std::vector<const Result*> others = findings_by_step(report);
  for (const FirstWrong& first : first_wrong_layers(report)) {
    const auto shown = [](std::string_view name) { return printable(name); };
    text += styled(first_wrong_line(report, first, shown), kRed) + '\n' + result_lines(*first.result, true);
    std::erase(others, first.result);
  }
  if (!others.empty()) text += fmt::format("{}, in the model's order:\n", text.empty() ? "Findings" : "Other findings");
  for (std::int64_t i = 0; i < std::min(list_limit(), std::ssize(others)); ++i) {
    text += result_lines(*others[i], verbose_);
  }
  return text + more_line(std::ssize(others), list_limit());
}

void Terminal::pair_done() {
  const std::lock_guard lock(mutex_);
  ++done_;
  // A pipe gets a line now and then too, since CI systems end a job that stays silent.
  if (Clock::now() - progress_shown_ < (live_ ? 100ms : 30s)) return;
  progress_shown_ = Clock::now();
  print(live_ ? "" : progress() + '\n');
}

void Terminal::summary(const Report& report) {
  const Conclusion conclusion = conclusion_of(report);
  const std::int64_t limit = list_limit();
  // Where nothing ran, the reasons are all that there is to say.
  const bool ran =
      std::ranges::any_of(report.results, [](const Result& each) { return each.verdict != Verdict::skip; });
  std::string text = model_lines(report) + speed_table(report) + skip_lines(report, limit, ran && !verbose_);
  for (const std::string& name : conclusion.bystanders) text += bystander_line(printable(name)) + '\n';
  if (report.comparison) text += comparison_lines(*report.comparison, conclusion, limit);
  text += fmt::format("{} in {:.1f} s\n", tally_of(conclusion), report.seconds);
  text += styled(conclusion.headline, conclusion.status == 0 ? kGreen : kRed) + '\n';
  const std::lock_guard lock(mutex_);
  finished_ = true;
  print(text);
}

void Terminal::accepted(const Report& report, const std::string& path) {
  const Conclusion conclusion = conclusion_of(report);
  const std::scoped_lock lock(mutex_);
  if (report.comparison) print(comparison_lines(*report.comparison, conclusion, list_limit()));
  print(fmt::format("Accepted into {}: {}\n", printable(path), tally_of(conclusion)));
}

std::int64_t Terminal::list_limit() const { return verbose_ ? INT64_MAX : kShortList; }

void Terminal::print(std::string_view lines) {
  std::string text(lines);
  if (live_) text = fmt::format("{}{}{}", kEraseLine, lines, finished_ || planned_ == 0 ? "" : progress());
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

std::string Terminal::progress() const {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - started_).count();
  return fmt::format("[{}/{}] {}, {} s", done_, planned_, amount(findings_, "finding"), seconds);
}

std::string Terminal::styled(std::string_view text, std::string_view style) const {
  return coloured_ ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
}

}  // namespace opdiff
