#include "harness/cli/command.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/runner/run.hpp"
#include "harness/selftest/hunt.hpp"
#include "harness/selftest/mutation_table.hpp"
#include "harness/system/text.hpp"
#include "reports/printable.hpp"

namespace opdiff {
namespace {

using Counts = std::array<std::int64_t, std::tuple_size_v<Flagged>>;

struct SelftestArguments {
  std::vector<std::string> filters;
  std::vector<std::string> ops;
  std::vector<std::string> paths;
  bool verbose = false;
  std::string screen = "auto";
};

void add_to(Counts& counts, const Flagged& flagged) {
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += flagged[i] ? 1 : 0;
}

// Markdown, so that it can be pasted as it is.
void print_row(std::string_view first, const std::array<std::string, 4>& cells, std::string_view last) {
  fmt::print("| {:32} | {:8} | {:13} | {:13} | {:13} | {} |\n", first, cells[0], cells[1], cells[2], cells[3], last);
  std::fflush(stdout);
}

void print_counts(std::string_view title, const Counts& counts) {
  std::array<std::string, 4> cells;
  std::ranges::transform(counts, cells.begin(), [](std::int64_t count) { return std::to_string(count); });
  print_row(title, cells, "");
}

void print_catch(const PlantedBug& bug, const Catch& found, bool verbose) {
  std::array<std::string, 4> cells;
  std::ranges::transform(found.flagged, cells.begin(), [](bool flagged) { return flagged ? "caught" : "-"; });
  cells[0] = found.flagged[0] ? name_of(found.result.verdict) : "MISSED";
  print_row(bug.name, cells, bug.defect);
  if (!verbose) return;
  fmt::print("    case {} of its ops, {}\n    {}\n", found.cases_run, printable(found.result.case_name),
             printable(found.result.message));
}

int hunt_planted_bugs(const SelftestArguments& arguments) {
  std::vector<PlantedBug> bugs = planted_bugs();
  std::erase_if(bugs, [&](const PlantedBug& bug) {
    const auto matches = [&](const std::string& filter) { return matches_glob(filter, bug.name); };
    return !arguments.filters.empty() && std::ranges::none_of(arguments.filters, matches);
  });
  if (bugs.empty()) {
    fmt::print("No planted bug is selected.\n");
    return kNotRun;
  }
  Hunt hunt(read_screening(arguments.screen));
  print_row("planted bug", {"opdiff", "allclose 1e-2", "allclose 1e-3", "allclose 1e-5"}, "defect");
  print_row("---", {"---", "---", "---", "---"}, "---");
  Counts caught{};
  for (const PlantedBug& bug : bugs) {
    const Catch found = hunt.pursue(bug);
    add_to(caught, found.flagged);
    print_catch(bug, found, arguments.verbose);
  }
  Counts false_alarms{};
  for (const auto& [name, flagged] : hunt.controls()) add_to(false_alarms, flagged);
  print_counts(fmt::format("caught, of {}", counted(std::ssize(bugs), "bug")), caught);
  print_counts(fmt::format("false alarms, of {}", counted(std::ssize(hunt.controls()), "case")), false_alarms);
  for (const auto& [name, flagged] : hunt.controls()) {
    if (flagged[0]) fmt::print("cpu fails {}\n", printable(name));
  }
  return caught[0] == std::ssize(bugs) && false_alarms[0] == 0 ? kSuccess : kFindings;
}

int hunt_mutants(const SelftestArguments& arguments) {
  Backend right(resolve_backend("cpu"));
  const Suite suite = load_suite(or_smoke_suite({.paths = arguments.paths, .ops = arguments.ops}));
  const std::vector<Target> targets = mutate_outputs(suite, right, read_screening(arguments.screen));
  if (std::ranges::none_of(targets, &Target::has_mutants)) {
    fmt::print("No selected case has an output to spoil.\n");
    return kNotRun;
  }
  return print_mutants(targets) == 0 ? kSuccess : kFindings;
}

int selftest(const SelftestArguments& arguments) {
  const bool names_bugs = !arguments.filters.empty();
  const bool names_mutants = !arguments.ops.empty() || !arguments.paths.empty();
  if (names_bugs != names_mutants) return names_bugs ? hunt_planted_bugs(arguments) : hunt_mutants(arguments);
  const int status = hunt_planted_bugs(arguments);
  fmt::print("\n");
  return std::max(status, hunt_mutants(arguments));
}

Action declare_selftest(Flags& flags) {
  const auto arguments = std::make_shared<SelftestArguments>();
  flags.add({"--filter", "GLOB", "Only the planted bugs whose name matches. May be repeated."}, arguments->filters);
  flags.add({"--op", "OP", "Only the mutants of this op. May be repeated."}, arguments->ops);
  flags.add({"cases", "FILE|DIR", "Only the mutants of these cases, and not of the smoke suite."}, arguments->paths);
  flags.add(kScreenFlag, arguments->screen);
  flags.add_switch("--verbose", "Also prints the case that caught each bug, and its diagnosis.", arguments->verbose);
  return [arguments](const std::vector<std::string>&) { return selftest(*arguments); };
}

const Command selftest_command("selftest",
                               "Measures the harness: which planted bugs and spoiled outputs do the suites catch?",
                               declare_selftest);

}  // namespace
}  // namespace opdiff
