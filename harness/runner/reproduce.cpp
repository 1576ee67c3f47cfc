#include "harness/runner/run.hpp"
#include "harness/runner/shell.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kMostCasesNamed = 16;

void add_flag(std::vector<std::string>& words, const std::string& flag, const std::string& value) {
  if (value.starts_with('-')) return words.push_back(flag + "=" + value);
  words.insert(words.end(), {flag, value});
}

Selection selection_of(const std::vector<const SuiteEntry*>& entries) {
  Selection selection;
  for (const SuiteEntry* entry : entries) {
    if (std::ranges::count(selection.paths, entry->file()) == 0) selection.paths.push_back(entry->file());
    // No argument can hold a NUL. The wildcard matches it.
    std::ranges::replace_if(
        selection.filters.emplace_back(entry->name), [](unsigned char letter) { return letter < ' '; }, '?');
  }
  return selection;
}

void add_selection(std::vector<std::string>& words, const Selection& selection) {
  for (const std::string& path : selection.paths) words.push_back((path.starts_with('-') ? "./" : "") + path);
  for (const std::string& filter : selection.filters) add_flag(words, "--filter", filter);
  for (const std::string& tag : selection.tags) add_flag(words, "--tag", tag);
  for (const std::string& op : selection.ops) add_flag(words, "--op", op);
}

}  // namespace

std::string reproduce_line(const RunOptions& options, const Environment& environment, const SuiteEntry& entry,
                           const Result& result) {
  return reproduce_line(options, environment, std::vector{&entry}, result);
}

std::string reproduce_line(const RunOptions& options, const Environment& environment,
                           const std::vector<const SuiteEntry*>& entries, const Result& result) {
  std::vector<std::string> words;
  const auto add = [&](const std::string& flag, const std::string& value) { add_flag(words, flag, value); };
  for (const auto& [name, value] : environment.variables) {
    if (words.empty()) words.emplace_back("env");
    words.push_back(fmt::format("{}={}", name, value));
  }
  words.insert(words.end(), {options.command.at(0), options.verb});
  const bool whole = entries.empty() || entries.size() > kMostCasesNamed;
  add_selection(words, whole ? options.selection : selection_of(entries));
  if (whole && options.shard.count > 1) add("--shard", fmt::format("{}/{}", options.shard.index, options.shard.count));
  for (const std::string& file : options.selection.op_files) add("--ops", file);
  add("--backend", result.backend);
  if (!result.variant.empty()) add("--variant", result.variant);
  for (const std::string& name : allowance_names(options.check.allowed)) add("--allow", name);
  if (options.selection.seed) add("--seed", std::to_string(*options.selection.seed));
  if (options.check.timeout) add("--timeout", fmt::format("{}", *options.check.timeout));
  constexpr std::int64_t kFlakyRepeats = 20;
  const std::int64_t repeat =
      std::max(options.check.repeat, result.verdict == Verdict::flaky && entries.size() == 1 ? kFlakyRepeats : 1);
  if (repeat > 1) add("--repeat", std::to_string(repeat));
  if (options.check.screening != Screening::automatic) add("--screen", name_of(options.check.screening));
  if (options.check.full) words.emplace_back("--full");
  if (options.strict) words.emplace_back("--strict");
  return shell_command(words);
}

}  // namespace opdiff
