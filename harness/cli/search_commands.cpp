// `opdiff fuzz` and `opdiff shrink`.
#include <filesystem>

#include "harness/cli/shared_flags.hpp"
#include "harness/fuzz/finding.hpp"
#include "harness/fuzz/fuzz.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/text.hpp"
#include "harness/user_ops/load.hpp"
#include "reports/printable.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {
namespace {

// Drawn cases take milliseconds, and a hang is waited for at every step of shrinking it.
constexpr double kFuzzTimeout = 10;
constexpr double kCompileTimeout = 120;

struct SearchArguments : FuzzOptions {
  std::string backend;
  std::vector<std::string> allow;

  void add_backend_flags(Flags& flags) {
    flags.add({"--backend", "NAME", "A backend's name or path.", true}, backend);
    flags.add(kOpsFlag, run.selection.op_files);
    flags.add({"--variant", "NAME", "Only this variant of each case."}, run.check.variant);
    flags.add({"--allow", "SHORTCUT", "Grants a numeric shortcut, such as tf32. May be repeated."}, allow);
    flags.add_switch("--strict", "Asks the backend to turn off the shortcuts that it takes by default.", run.strict);
    flags.add({"--shrink-minutes", "M", "Stops shrinking a case after this long."}, shrink_minutes);
  }

  void complete(const std::vector<std::string>& command_line, Cases source) {
    run.backends = {backend};
    run.check.allowed = read_allowances(allow);
    run.command = command_line;
    load_user_ops(run.selection.op_files, run.check.timeout, source);
  }
};

Action declare_fuzz(Flags& flags) {
  const auto arguments = std::make_shared<SearchArguments>();
  arguments->add_backend_flags(flags);
  flags.add({"--op", "OP", "Only this op. May be repeated."}, arguments->run.selection.ops);
  flags.add({"--minutes", "M", "Stops after this long. Without --cases, the default is 1."}, arguments->minutes);
  flags.add({"--cases", "N", "Stops after this many cases."}, arguments->cases);
  flags.add({"--findings", "N", "Stops sooner, after this many findings."}, arguments->findings);
  flags.add({"--seed", "N", "The same seed gives the same cases."}, arguments->run.selection.seed);
  flags.add({"--timeout", "SECONDS", "For each case. The default is 10, or 120 on torch:compile."},
            arguments->run.check.timeout);
  flags.add({"--jobs", "N", "Runs N searches side by side, each with a worker of its own."}, arguments->run.jobs);
  flags.add_switch("--no-shrink", "Writes each finding as it was drawn.", arguments->leave_unshrunk);
  flags.add({"--out", "DIR", "Gets a case file for each finding.", true}, arguments->out);
  return [arguments](const std::vector<std::string>& command_line) {
    arguments->complete(command_line, Cases::drawn);
    if (arguments->cases == 0 && !arguments->minutes) arguments->minutes = 1;
    if (!arguments->run.check.timeout)
      arguments->run.check.timeout = arguments->backend == "torch:compile" ? kCompileTimeout : kFuzzTimeout;
    return fuzz(*arguments);
  };
}

int shrink_first_failure(const RunOptions& options, std::optional<double> minutes, const std::string& out) {
  const Suite suite = load_and_tell(options.selection);
  for (const SuiteEntry& entry : suite) {
    std::error_code absent;
    require(!std::filesystem::equivalent(entry.file(), out, absent), "--out would overwrite {}", entry.file());
  }
  { const StagedFile writable(out); }  // Better known now than after the runs.
  Backend backend(searchable_backend(options));
  catch_interrupts();
  if (!can_run(backend)) return kNotRun;
  CheckOptions quickly = options.check;
  quickly.explain = quickly.confirm = false;
  std::int64_t passes = 0;
  for (const SuiteEntry& entry : suite) {
    throw_if_interrupted();
    for (const Outcome& outcome : check(*entry.build(), backend, quickly)) {
      passes += outcome.result.verdict == Verdict::pass ? 1 : 0;
      if (is_reference_at_fault(outcome.result)) {
        fmt::print("{}: {}\n", printable(entry.name), printable(outcome.result.message));
        continue;
      }
      if (!is_finding(outcome.result.verdict)) continue;
      fmt::print("Shrinking {}, the first case that fails.\n", printable(entry.name));
      std::fflush(stdout);
      const Failure failure = confirmed({sketch_of(entry), outcome.result}, backend, options.check);
      hand_over(shrink(failure, backend, options.check, minutes),
                entry.name.substr(0, entry.name.find('[')) + "-shrunk", out, options);
      return failure.result.verdict == Verdict::flaky ? kFindings : kSuccess;
    }
  }
  fmt::print("Nothing to shrink: {} selected, {} passed, and none failed.\n", counted(std::ssize(suite), "case"),
             passes);
  return kNotRun;
}

Action declare_shrink(Flags& flags) {
  const auto arguments = std::make_shared<SearchArguments>();
  add_selection_flags(flags, arguments->run.selection);
  arguments->add_backend_flags(flags);
  flags.add({"--timeout", "SECONDS", "For each run. The default is the case's own."}, arguments->run.check.timeout);
  flags.add({"--out", "FILE", "The case file to write.", true}, arguments->out);
  return [arguments](const std::vector<std::string>& command_line) {
    arguments->complete(command_line, Cases::shrunk);
    arguments->run.selection = or_smoke_suite(arguments->run.selection);
    return shrink_first_failure(arguments->run, arguments->shrink_minutes, arguments->out);
  };
}

const Command fuzz_command("fuzz", "Searches for cases that a backend fails, and shrinks each.", declare_fuzz);
const Command shrink_command("shrink", "Finds the simplest case that fails as a given one does.", declare_shrink);

}  // namespace
}  // namespace opdiff
