// `opdiff run` and `opdiff bench`.
#include "harness/bench/bench.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/runner/plan.hpp"
#include "harness/runner/run.hpp"
#include "harness/user_ops/load.hpp"
#include "harness/user_ops/task.hpp"

namespace opdiff {
namespace {

struct RunArguments {
  RunOptions options;
  std::vector<std::string> allow;
  std::string shard = "1/1";
  std::string screen = "auto";
  std::optional<double> seconds;

  const RunOptions& completed(const std::vector<std::string>& command_line) {
    options.selection = or_smoke_suite(options.selection);
    options.check.allowed = read_allowances(allow);
    options.check.screening = read_screening(screen);
    options.shard = read_shard(shard);
    options.command = command_line;
    options.load_ops = [this] { load_user_ops(options.selection.op_files, options.check.timeout); };
    return options;
  }
};

std::shared_ptr<RunArguments> add_common_flags(Flags& flags) {
  auto arguments = std::make_shared<RunArguments>();
  RunOptions& options = arguments->options;
  add_selection_flags(flags, options.selection);
  flags.add(kOpsFlag, options.selection.op_files);
  flags.add({"--backend", "NAME", "A backend's name or path. May be repeated. The default is all that can run here."},
            options.backends);
  flags.add({"--variant", "NAME", "Only this variant of each case."}, options.check.variant);
  flags.add({"--allow", "SHORTCUT", "Grants a numeric shortcut, such as tf32. May be repeated."}, arguments->allow);
  flags.add_switch("--strict", "Grants no shortcut that a backend declares, and asks it to take none.", options.strict);
  flags.add_switch("--full", "Checks every element, however long that takes.", options.check.full);
  flags.add(kScreenFlag, arguments->screen);
  flags.add({"--repeat", "N", "Runs each case N times; verdicts that differ are `flaky`."}, options.check.repeat);
  flags.add({"--timeout", "SECONDS", "For each case. The default is 60, and more for large cases."},
            options.check.timeout);
  flags.add({"--shard", "I/N", "Runs the Ith of N parts of equal cost. `opdiff merge` joins them."}, arguments->shard);
  flags.add(kReportFlag, options.report);
  flags.add(kBaselineFlag, options.baseline);
  flags.add_switch("--resume", "Goes on with the unfinished run in the report folder, if there is one.",
                   options.resume);
  flags.add_switch("--verbose", "Prints every result.", options.verbose);

  return arguments;
}

Action declare_run(Flags& flags) {
  const auto arguments = add_common_flags(flags);
  flags.add({"--jobs", "N", "Runs N cases side by side, spread over the GPUs."}, arguments->options.jobs);
  return [arguments](const std::vector<std::string>& line) {
    return with_task(arguments->options.selection, [&] { return run_suite(arguments->completed(line)); });
  };
}

Action declare_bench(Flags& flags) {
  static constexpr double kSeconds = 0.25;
  const auto arguments = add_common_flags(flags);
  flags.add({"--seconds", "S", "How long each case is repeated for. The default is 0.25."}, arguments->seconds);
  return [arguments](const std::vector<std::string>& line) {
    return with_task(arguments->options.selection,
                     [&] { return bench_suite(arguments->completed(line), arguments->seconds.value_or(kSeconds)); });
  };
}

const Command run_command("run", "Runs cases on backends, and judges them against the reference.", declare_run);
const Command bench_command("bench", "Checks cases as run does, and times those that pass.", declare_bench);

}  // namespace
}  // namespace opdiff
