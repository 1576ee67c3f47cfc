#include "harness/fuzz/finding.hpp"

#include "harness/runner/environment.hpp"
#include "harness/system/text.hpp"
#include "reports/printable.hpp"

namespace opdiff {
namespace {

std::string shapes_of(const Sketch& sketch) {
  std::string text(name_of(sketch.dtype));
  for (const SketchInput& input : sketch.inputs) text += fmt::format(", {} {}", input.name, to_string(input.shape()));
  return text;
}

void print_line(std::string_view text) { fmt::print("  {}\n", printable(text)); }

}  // namespace

BackendSpec searchable_backend(const RunOptions& options) {
  BackendSpec spec = resolve_backend(options.backends.at(0));
  require(!spec.is_recorded(), "the backend recorded has outputs only for the cases that they were saved from");
  spec.strict = options.strict;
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
  print_line(shrunk.what_matters());
  SuiteEntry entry = load_suite({{path}}).back();
  if (failure.after_twin) entry.name += "*";
  RunOptions again = options;
  again.check = {};  // The file holds what matters of these.
  again.selection.seed.reset();
  print_line(reproduce_line(again, describe_environment(), entry, result));

  const BackendSpec spec = searchable_backend(options);
  const std::string script = (path.ends_with(".json") ? path.substr(0, path.rfind('.')) : path) + ".py";
  if (spec.library == "torch" && write_torch_script(failure, spec, options.check, script)) {
    print_line("Without opdiff: " + script);
  }
  std::fflush(stdout);
}

}  // namespace opdiff
