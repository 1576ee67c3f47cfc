#include "harness/runner/run.hpp"

#include <fmt/chrono.h>

#include <atomic>
#include <thread>

#include "harness/core/interrupt.hpp"
#include "harness/core/parallel.hpp"
#include "harness/runner/environment.hpp"
#include "harness/runner/roster.hpp"
#include "harness/runner/shell.hpp"
#include "harness/runner/stopwatch.hpp"
#include "reports/terminal.hpp"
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

// Each lane is a thread with a worker for every backend. It takes the next case, and runs it on all of them.
class Lanes {
 public:
  Lanes(const RunOptions& options, const Suite& suite, Roster& roster, Report& report, Terminal& terminal)
      : options_(options),
        suite_(suite),
        roster_(roster),
        report_(report),
        terminal_(terminal),
        results_(suite.size()) {}

  /// Whatever ends it, the report gets the results so far, in the suite's order.
  std::exception_ptr run() {
    std::exception_ptr failure;
    const std::thread::id home = std::this_thread::get_id();
    const std::int64_t lanes = std::min(options_.jobs, std::ssize(suite_));
    try {
      parallel_tasks(lanes, static_cast<int>(lanes), [&](std::int64_t) {
        std::vector<std::unique_ptr<Backend>> own;
        for (const auto& backend : roster_.backends) own.push_back(std::make_unique<Backend>(backend->spec()));
        take_cases(std::this_thread::get_id() == home ? roster_.backends : own);
        return true;
      });
    } catch (const Interrupted&) {
      terminal_.note("Interrupted: the report has the results so far.");
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    for (std::vector<Result>& results : results_) {
      std::ranges::move(std::exchange(results, {}), std::back_inserter(report_.results));
    }
    report_.not_run -= done_;
    return failure;
  }

 private:
  void take_cases(const std::vector<std::unique_ptr<Backend>>& backends) {
    for (std::size_t index = next_++; index < suite_.size(); index = next_++) {
      const SuiteEntry& entry = suite_[index];
      const std::unique_ptr<Case> test = entry.build();
      for (const auto& backend : backends) {
        throw_if_interrupted();
        if (!roster_.takes(backend->spec(), entry)) continue;
        for (Outcome& outcome : check(*test, *backend, options_.check)) {
          outcome.result.reproduce = reproduce_line(options_, report_.environment, entry, outcome.result);
          terminal_.result(outcome.result);
          results_[index].push_back(std::move(outcome.result));
        }
        ++done_;
        terminal_.pair_done();
      }
    }
  }

  const RunOptions& options_;
  const Suite& suite_;
  Roster& roster_;
  Report& report_;
  Terminal& terminal_;
  std::vector<std::vector<Result>> results_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::int64_t> done_ = 0;
};

int exit_status(const Report& report, const Roster& roster) {
  if (interrupting_signal() != 0) return 128 + interrupting_signal();
  if (roster.named_but_unavailable > 0) return kNotRun;
  if (std::ranges::any_of(report.results, is_finding, &Result::verdict)) return kFindings;
  return std::ranges::count(report.results, Verdict::pass, &Result::verdict) > 0 ? kSuccess : kNotRun;
}

}  // namespace

int run_suite(const RunOptions& options) {
  const Stopwatch stopwatch;
  const Suite suite = load_suite(options.selection);
  Roster roster = open_backends(options, suite);
  if (!options.report.empty()) prepare_report_folder(options.report);
  catch_interrupts();

  Report report;
  report.environment = describe_environment();
  report.environment.backends = roster.info;
  report.command = shell_command(options.command);
  report.started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  report.not_run = planned_pairs(suite, roster);

  Terminal terminal(report.not_run, options.verbose);
  if (!roster.note.empty()) terminal.note(roster.note);
  if (suite.empty()) terminal.note("No case is selected.");
  const std::exception_ptr failure = Lanes(options, suite, roster, report, terminal).run();
  report.seconds = stopwatch.seconds();
  terminal.summary(report);
  if (!options.report.empty()) {
    write_reports(report, options.report);
    terminal.note(fmt::format("Report: {}/index.html", options.report));
  }
  if (failure) std::rethrow_exception(failure);
  return exit_status(report, roster);
}

}  // namespace opdiff
