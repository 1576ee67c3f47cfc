#include "harness/fuzz/finding.hpp"

#include <filesystem>
#include <sstream>

#include "harness/runner/environment.hpp"
#include "harness/system/text.hpp"
#include "harness/user_ops/graph.hpp"
#include "reports/printable.hpp"

namespace opdiff {
namespace {

std::string shapes_of(const Sketch& sketch) {
  std::string text(name_of(sketch.dtype));
  for (const SketchInput& input : sketch.inputs) text += fmt::format(", {} {}", input.name, to_string(input.shape()));
  return text;
}

// Nobody named the script, so it and the files beside it, whose names begin with its own, replace nothing.
std::string free_script_name(const std::string& case_file) {
  namespace fs = std::filesystem;
  const std::string stem = case_file.ends_with(".json") ? case_file.substr(0, case_file.rfind('.')) : case_file;
  for (int number = 1;; ++number) {
    std::string script = stem + (number == 1 ? "" : fmt::format("-{}", number)) + ".py";
    const auto clashes = [name = fs::path(script).filename().string()](const fs::directory_entry& entry) {
      return entry.path().filename().string().starts_with(name);
    };
    const fs::directory_iterator entries(fs::absolute(script).parent_path());
    if (std::none_of(begin(entries), end(entries), clashes)) return script;
  }
}

void print_line(std::string_view text) { fmt::print("  {}\n", printable(text)); }

}  // namespace

BackendSpec searchable_backend(const RunOptions& options) {
  BackendSpec spec = resolve_backend(options.backends.at(0));
  require(!spec.is_recorded(), "the backend recorded has outputs only for the cases that they were saved from");
  spec.strict = options.strict;
  spec.timeout = options.check.timeout;
  return spec;
}

bool can_run(Backend& backend) {
  const std::string& reason = backend.open().unavailable;
  if (!reason.empty()) fmt::print("{} cannot run here: {}\n", printable(backend.spec().name), printable(reason));
  return reason.empty();
}

void hand_over(const Shrunk& shrunk, const std::string& name, const std::string& path, const RunOptions& options) {
  Failure failure = shrunk.failure;
  const Result& result = failure.result;
  failure.sketch.allowed |= options.check.allowed;
  if (result.verdict == Verdict::timeout && options.check.timeout) failure.sketch.timeout = options.check.timeout;
  const std::string account = fmt::format("{} on {}: {}", name_of(result.verdict), result.backend, result.message);
  std::vector<NamedSketch> cases;
  if (failure.after_twin) cases.push_back({twin_of(failure.sketch), name + "-before", "It prepares the next case."});
  cases.push_back({failure.sketch, name, printable(account + ". " + shrunk.what_matters())});
  write_sketches(path, cases);

  print_line(account);
  if (shrunk.runs > 0) {
    print_line(fmt::format("Shrunk in {}{} to {}.", counted(shrunk.runs, "run"),
                           shrunk.cut_short ? ", which is the limit," : "", shapes_of(failure.sketch)));
  }
  if (is_graph(*failure.sketch.op)) {
    std::istringstream lines(failure.sketch.attrs.at(kGraphNodes).text);
    for (std::string line; std::getline(lines, line);) print_line("  " + line);
  }
  print_line(shrunk.what_matters());
  std::fflush(stdout);
  if (!std::filesystem::is_regular_file(path)) return;  // A pipe cannot be read back, and has nothing beside it.
  SuiteEntry entry = load_suite({{path}}).back();
  if (failure.after_twin) entry.name += "*";
  RunOptions again = options;
  again.check = {};  // The file holds what matters of these.
  again.selection.seed.reset();
  print_line(reproduce_line(again, describe_environment(), entry, result));

  const BackendSpec spec = searchable_backend(options);
  const std::string script = spec.library == "torch" ? free_script_name(path) : "";
  if (!script.empty() && write_torch_script(failure, spec, options.check, script)) {
    print_line("Without opdiff: " + script);
  }
  std::fflush(stdout);
}

}  // namespace opdiff
