// The commands that work on finished reports: diff, merge and accept.
#include <filesystem>

#include "harness/cli/shared_flags.hpp"
#include "harness/runner/shell.hpp"
#include "reports/baseline.hpp"
#include "reports/comparison.hpp"
#include "reports/conclusion.hpp"
#include "reports/journal.hpp"
#include "reports/merge.hpp"
#include "reports/read.hpp"
#include "reports/staged_file.hpp"
#include "reports/terminal.hpp"
#include "reports/write.hpp"

namespace opdiff {
namespace {

struct ReportArguments {
  std::vector<std::string> shards;
  std::string current;
  std::string baseline;
  std::string report;
  bool verbose = false;
};

/// Ends as a run with these results would have, but leaves the known failures to the summary.
int conclude(Report report, const ReportArguments& arguments) {
  if (!arguments.baseline.empty()) {
    report.comparison = compare_reports(read_baseline(arguments.baseline), arguments.baseline, report);
  }
  std::optional<Journal> claim;
  if (!arguments.report.empty()) claim.emplace(arguments.report);
  Terminal terminal(0, arguments.verbose);
  const std::vector<const Change*> changes = changes_by_result(report);
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (is_finding(report.results[i].verdict) && !is_known(changes[i])) terminal.result(report.results[i]);
  }
  publish(report, arguments.report, terminal);
  return conclusion_of(report).status;
}

Action declare_diff(Flags& flags) {
  const auto arguments = std::make_shared<ReportArguments>();
  flags.add({"old", "OLD", "A report.json, its folder, or a baseline file.", true}, arguments->baseline);
  flags.add({"new", "NEW", "The report to compare with it.", true}, arguments->current);
  flags.add(kReportFlag, arguments->report);
  flags.add_switch("--verbose", "Cuts no list short.", arguments->verbose);
  return [arguments](const auto&) { return conclude(read_current_report(arguments->current), *arguments); };
}

Action declare_merge(Flags& flags) {
  const auto arguments = std::make_shared<ReportArguments>();
  flags.add({"shards", "REPORT", "Each shard's report.json, or its folder.", true}, arguments->shards);
  flags.add(kReportFlag, arguments->report);
  flags.add(kBaselineFlag, arguments->baseline);
  flags.add_switch("--verbose", "Cuts no list short.", arguments->verbose);
  return [arguments](const std::vector<std::string>& command_line) {
    Report merged = merge_reports(arguments->shards);
    merged.command = shell_command(command_line);
    return conclude(std::move(merged), *arguments);
  };
}

int accept_report(const ReportArguments& arguments) {
  Report report = read_current_report(arguments.current);
  require(!report.suite.empty(), "{} is not the report of a run", arguments.current);
  std::optional<Comparison> comparison;
  std::error_code absent;
  if (!is_stream(arguments.baseline) && std::filesystem::file_size(arguments.baseline, absent) > 0 && !absent) {
    // Reading it first also keeps a slip of the arguments from overwriting some other file.
    const Report old = read_report(arguments.baseline);
    require(old.suite.empty(), "{} is a run's report, and is not overwritten; name a baseline file",
            arguments.baseline);
    comparison = compare_reports(old, arguments.baseline, report);
  }
  write_baseline(report, arguments.baseline);
  report.comparison = std::move(comparison);
  Terminal(0, arguments.verbose).accepted(report, arguments.baseline);
  return 0;
}

Action declare_accept(Flags& flags) {
  const auto arguments = std::make_shared<ReportArguments>();
  flags.add({"report", "REPORT", "A whole run's report.json, or its folder.", true}, arguments->current);
  flags.add({"baseline", "FILE", "The baseline file to write.", true}, arguments->baseline);
  flags.add_switch("--verbose", "Cuts no list short.", arguments->verbose);
  return [arguments](const auto&) { return accept_report(*arguments); };
}

const Command diff_command("diff", "Says what changed between two reports, and fails on a regression.", declare_diff);
const Command merge_command("merge", "Joins the reports of a run's shards.", declare_merge);
const Command accept_command("accept", "Makes a report's verdicts the baseline.", declare_accept);

}  // namespace
}  // namespace opdiff
