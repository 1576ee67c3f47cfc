#include "harness/runner/run.hpp"

#include <fmt/chrono.h>

#include <filesystem>

#include "harness/runner/environment.hpp"
#include "harness/runner/loaded_files.hpp"
#include "harness/runner/plan.hpp"
#include "harness/runner/scheduler.hpp"
#include "harness/runner/shell.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/stopwatch.hpp"
#include "harness/system/text.hpp"
#include "reports/baseline.hpp"
#include "reports/conclusion.hpp"
#include "reports/fingerprint.hpp"
#include "reports/write.hpp"

namespace opdiff {
namespace {

std::int64_t planned_pairs(const Suite& suite, const Roster& roster) {
  std::int64_t pairs = roster.named_but_unavailable * std::ssize(suite);
  for (const auto& backend : roster.backends) {
    pairs +=
        std::ranges::count_if(suite, [&](const SuiteEntry& entry) { return roster.takes(backend->spec(), entry); });
  }
  return pairs;
}

Report empty_report(const RunOptions& options, const Suite& whole_suite, const Roster& roster) {
  Report report;
  report.environment = describe_environment();
  report.environment.backends = roster.info;
  report.command = shell_command(options.command);
  report.started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  report.selection = selection_text(options.selection);
  report.suite = suite_hash(whole_suite, roster, options);
  report.shard = options.shard;
  return report;
}

// What one of these finds, it may say only as its worker closes, which those of an unfinished run never did.
bool is_sanitized() {
  return std::ranges::any_of(loaded_files(), [](const auto& file) {
    return matches_glob("lib?san.so*", file.second.name) || matches_glob("libclang_rt.*san*", file.second.name);
  });
}

void begin_journal(Journal& journal, const std::string& identity, bool resume, Scheduler& scheduler,
                   Terminal& terminal) {
  if (resume && is_sanitized()) {
    terminal.note("A sanitizer is loaded, so this run starts at the beginning.");
    journal.start(identity);
  } else if (resume) {
    Journal::Progress progress = journal.resume(
        identity, [](const LoadedFiles& earlier) { return changed_file(earlier, loaded_files(), false); });
    terminal.note(progress.pairs.empty()
                      ? "There is no unfinished run to resume, so this one starts at the beginning."
                      : "Resuming after " + counted(std::ssize(progress.pairs), "finished (case, backend) pair") + ".");
    adopt_loaded_files(std::move(progress.loaded));
    scheduler.restore(std::move(progress.pairs));
  } else if (const std::string kept = journal.start(identity); !kept.empty()) {
    terminal.note("Starting anew, without --resume. The unfinished run's journal is kept as " + kept);
  }
}

void tell_what_is_left_out(const Omissions& omissions, const Roster& roster, Terminal& terminal) {
  for (const std::string& note : omissions.notes) terminal.note(note);
  for (const auto& [name, backend] : roster.info) {
    if (!backend.unavailable.empty()) terminal.block(name + " cannot run here", backend.unavailable);
  }
  std::vector<std::string> known;
  for (const Op* op : all_ops()) known.push_back(op->name);
  for (const auto& backend : roster.backends) {
    for (const std::string& op : backend->hello().ops) {
      if (std::ranges::count(known, op) > 0) continue;
      terminal.note(fmt::format("{} offers an {}", backend->spec().name, unknown_name("op", op, known)));
    }
  }
}

}  // namespace

int run_suite(const RunOptions& options) {
  const Stopwatch stopwatch;
  require(!options.resume || !options.report.empty(), "--resume needs --report, the folder of the run to resume");
  // Before anything that takes time, so that if this run is killed, no older report passes for its own.
  std::optional<Journal> journal;
  if (!options.report.empty() && std::filesystem::is_directory(options.report)) journal.emplace(options.report);
  record_file_uses(take_file_uses());

  std::optional<Report> baseline;
  if (!options.baseline.empty()) baseline = read_baseline(options.baseline);
  if (options.load_ops) options.load_ops();
  Omissions omissions;
  Suite suite = load_suite(options.selection, &omissions);
  LeftOut left_out{std::move(omissions.unselected)};
  Roster roster = open_backends(options, suite);
  Report report = empty_report(options, suite, roster);
  report.unmatched = omissions.unmatched;
  suite = cases_of_shard(std::move(suite), options.shard, left_out.by_shard);
  report.not_run = planned_pairs(suite, roster);
  if (!options.report.empty()) {
    if (!journal) journal.emplace(options.report);
    prepare_report_folder(options.report);
  }

  Terminal terminal(report.not_run, options.verbose);
  tell_what_is_left_out(omissions, roster, terminal);
  if (suite.empty()) terminal.note("No case is selected.");
  Scheduler scheduler(options, suite, roster, report, terminal, journal ? &*journal : nullptr);
  if (baseline) scheduler.expect_flakes(*baseline);
  if (journal) begin_journal(*journal, run_identity(report, roster), options.resume, scheduler, terminal);
  catch_interrupts();
  const std::exception_ptr failure = scheduler.run();
  report.loaded = loaded_files();
  report.seconds = stopwatch.seconds();
  if (baseline) report.comparison = compare_reports(*baseline, options.baseline, report, left_out);
  publish(report, options.report, terminal);

  if (failure) std::rethrow_exception(failure);
  if (interrupting_signal() != 0) return 128 + interrupting_signal();
  if (journal) journal->remove();
  return conclusion_of(report).status;
}

}  // namespace opdiff
