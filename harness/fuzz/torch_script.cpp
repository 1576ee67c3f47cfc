// The worker writes the script's calls as it makes them (python/opdiff/frameworks/torch_script.py). This adds its
// check.
#include <fstream>

#include "harness/fuzz/finding.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {
namespace {

std::string literal(double value) {
  return std::isfinite(value) ? fmt::format("{}", value) : fmt::format("float(\"{}\")", value);
}

std::string value_check(const OutputResult& output) {
  const WrongElement& wrong = output.worst.at(0);
  std::string index;
  for (const std::int64_t at : wrong.index) index += fmt::format("{}{}", index.empty() ? "" : ", ", at);
  return fmt::format(
      "\n# The formula's value, and the most that rounding can explain.\n"
      "actual, expected = {}[{}].item(), {}\n"
      "torch.testing.assert_close(actual, expected, rtol=0, atol={}, equal_nan=True, check_dtype=False)\n",
      output.name, index.empty() ? "()" : index, literal(wrong.expected),
      std::isfinite(wrong.bound) && std::isfinite(wrong.expected) ? wrong.bound : 0.0);
}

std::string check_of(const Failure& failure) {
  if (failure.result.verdict == Verdict::accepted)
    return "\nraise AssertionError(\"invalid arguments were accepted\")\n";
  const auto test = case_of(failure.sketch);
  for (const OutputResult& output : failure.result.outputs) {
    if (!output.worst.empty()) return value_check(output);
    const auto due = std::ranges::find(test->problem.outputs, output.name, &Output::name);
    if (output.expected_shape.empty() || due == test->problem.outputs.end()) continue;
    return fmt::format("\nassert list({0}.shape) == {1}, {0}.shape  # It should be {2}.\n", output.name,
                       to_string(due->shape), output.expected_shape);
  }
  return "";  // An error, a crash or a hang shows by itself.
}

}  // namespace

bool write_torch_script(const Failure& failure, BackendSpec spec, const CheckOptions& options,
                        const std::string& path) {
  const std::string calls = path + ".calls";
  spec.variables.push_back("OPDIFF_TORCH_SCRIPT=" + calls);
  Backend tracing(std::move(spec));
  rerun(failure, failure.sketch, tracing, options);
  std::string text;
  std::getline(std::ifstream(calls), text, '\0');
  std::remove(calls.c_str());
  if (text.empty()) return false;
  StagedFile file(path);
  file.write(text + check_of(failure));
  file.finish();
  file.commit();
  return true;
}

}  // namespace opdiff
