#include "harness/runner/run.hpp"
#include "harness/runner/shell.hpp"

namespace opdiff {

std::string reproduce_line(const RunOptions& options, const Environment& environment, const SuiteEntry& entry,
                           const Result& result) {
  std::vector<std::string> words;
  for (const auto& [name, value] : environment.variables) {
    if (words.empty()) words.emplace_back("env");
    words.push_back(fmt::format("{}={}", name, value));
  }
  words.insert(words.end(),
               {options.command.at(0), options.verb, (entry.file().starts_with('-') ? "./" : "") + entry.file()});
  const auto add = [&](const std::string& flag, const std::string& value) {
    if (value.starts_with('-')) return words.push_back(flag + "=" + value);
    words.insert(words.end(), {flag, value});
  };
  // A report shows a control character as an escape, which would not match. The wildcard does.
  std::string filter = entry.name;
  std::ranges::replace_if(
      filter, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  add("--filter", filter);
  for (const std::string& file : options.selection.op_files) add("--ops", file);
  add("--backend", result.backend);
  if (!result.variant.empty()) add("--variant", result.variant);
  for (const std::string& name : allowance_names(options.check.allowed)) add("--allow", name);
  if (options.selection.seed) add("--seed", std::to_string(*options.selection.seed));
  if (options.check.timeout) add("--timeout", fmt::format("{}", *options.check.timeout));
  constexpr std::int64_t kFlakyRepeats = 20;
  const std::int64_t repeat = std::max(options.check.repeat, result.verdict == Verdict::flaky ? kFlakyRepeats : 1);
  if (repeat > 1) add("--repeat", std::to_string(repeat));
  if (options.check.screening != Screening::automatic) add("--screen", name_of(options.check.screening));
  if (options.check.full) words.emplace_back("--full");
  if (options.strict) words.emplace_back("--strict");
  return shell_command(words);
}

}  // namespace opdiff
