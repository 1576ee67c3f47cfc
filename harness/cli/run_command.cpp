#include "harness/cli/shared_flags.hpp"
#include "harness/runner/plan.hpp"
#include "harness/runner/run.hpp"
#include "harness/user_ops/load.hpp"

namespace opdiff {
namespace {

struct Arguments {
  RunOptions options;
  std::vector<std::string> allow;
  std::string shard = "1/1";
};

Action declare(Flags& flags) {
  const auto arguments = std::make_shared<Arguments>();
  RunOptions& options = arguments->options;
  add_selection_flags(flags, options.selection);
  flags.add(kOpsFlag, options.selection.op_files);
  flags.add({"--backend", "NAME", "A backend's name or path. May be repeated. The default is all that can run here."},
            options.backends);
  flags.add({"--variant", "NAME", "Only this variant of each case."}, options.check.variant);
  flags.add({"--allow", "SHORTCUT", "Grants a numeric shortcut, such as tf32. May be repeated."}, arguments->allow);
  flags.add_switch("--strict", "Asks backends to turn off the shortcuts that they take by default.", options.strict);
  flags.add_switch("--full", "Checks every element, however long that takes.", options.check.full);
  flags.add({"--repeat", "N", "Runs each case N times; verdicts that differ are `flaky`."}, options.check.repeat);
  flags.add({"--timeout", "SECONDS", "For each case. The default is 60, and more for large cases."},
            options.check.timeout);
  flags.add({"--jobs", "N", "Runs N cases side by side, spread over the GPUs."}, options.jobs);
  flags.add({"--shard", "I/N", "Runs the Ith of N parts of equal cost. `opdiff merge` joins them."}, arguments->shard);
  flags.add(kReportFlag, options.report);
  flags.add(kBaselineFlag, options.baseline);
  flags.add_switch("--resume", "Goes on with the unfinished run in the report folder, if there is one.",
                   options.resume);
  flags.add_switch("--verbose", "Prints every result.", options.verbose);

  return [arguments](const std::vector<std::string>& command_line) {
    RunOptions& options = arguments->options;
    options.selection = or_smoke_suite(options.selection);
    options.check.allowed = read_allowances(arguments->allow);
    options.shard = read_shard(arguments->shard);
    options.command = command_line;
    load_user_ops(options.selection.op_files, options.check.timeout);
    return run_suite(options);
  };
}

const Command run("run", "Runs cases on backends, and judges them against the reference.", declare);

}  // namespace
}  // namespace opdiff
