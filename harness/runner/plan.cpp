#include "harness/runner/plan.hpp"

#include <queue>
#include <utility>

#include "harness/runner/shell.hpp"
#include "harness/system/text.hpp"
#include "reports/fingerprint.hpp"

namespace opdiff {
namespace {

// What a case costs however small it is, in terms: the exchange with its worker, and mapping its guarded buffers.
constexpr double kWorkOfAnyCase = 1e5;

/// The order of the facts does not matter.
std::string digest(const std::multiset<std::string>& facts) {
  std::uint64_t state = 0;
  for (const std::string& fact : facts) state = stream_key(state, fact);
  return fmt::format("{:016x}", state);
}

}  // namespace

Shard read_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::int64_t index = integer_in(text.substr(0, slash)).value_or(0);
  const std::int64_t count = slash == std::string::npos ? 0 : integer_in(text.substr(slash + 1)).value_or(0);
  require(index >= 1 && index <= count && std::in_range<int>(count),
          "--shard: expected I/N, with I from 1 to N, but found {}", in_quotes(text));
  return {.index = static_cast<int>(index), .count = static_cast<int>(count)};
}

Suite cases_of_shard(Suite suite, Shard shard, std::set<std::string>& others) {
  if (shard.count == 1) return suite;
  std::vector<const SuiteEntry*> costliest_first;
  for (const SuiteEntry& entry : suite) costliest_first.push_back(&entry);
  std::ranges::sort(costliest_first, {},
                    [](const SuiteEntry* entry) { return std::pair(-entry->work, std::string_view(entry->name)); });

  // Each case goes to the shard with the least work so far.
  using Load = std::pair<double, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int index = 1; index <= std::min<std::int64_t>(shard.count, std::ssize(suite)); ++index) loads.emplace(0, index);
  for (const SuiteEntry* entry : costliest_first) {
    const auto [load, index] = loads.top();
    loads.pop();
    loads.emplace(load + entry->work + kWorkOfAnyCase, index);
    if (index != shard.index) others.insert(entry->name);
  }
  std::erase_if(suite, [&](const SuiteEntry& entry) { return others.contains(entry.name); });
  return suite;
}

std::string selection_text(const Selection& selection) {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : std::set(values.begin(), values.end())) words.insert(words.end(), {flag, value});
  };
  add("--filter", selection.filters);
  add("--op", selection.ops);
  add("--tag", selection.tags);
  return shell_command(words);
}

std::string suite_hash(const Suite& suite, const Roster& roster, const RunOptions& options) {
  const CheckOptions& check = options.check;
  std::multiset<std::string> facts{fmt::format("options {} {} {} {} {} {}", check.allowed, check.full, check.repeat,
                                               check.timeout.value_or(0), options.strict, check.variant)};
  if (options.then) facts.insert(options.verb);
  if (check.screening != Screening::automatic) facts.insert("screen " + name_of(check.screening));
  for (const SuiteEntry& entry : suite) {
    facts.insert(fmt::format("case {} {}", entry.hash, entry.name));
    if (entry.timeout) facts.insert(fmt::format("timeout {} {}", *entry.timeout, entry.name));
    if (!entry.has_recording) continue;
    const auto test = entry.build();
    for (const auto& [output, path] : test->recorded) {
      facts.insert(fmt::format("recording {} {} {}", entry.name, output, fingerprint_of(path)));
    }
  }
  for (const auto& [name, backend] : roster.info) {
    if (!roster.by_default || backend.unavailable.empty()) facts.insert("backend " + name);
  }
  return digest(facts);
}

std::string run_identity(const Report& report, const Roster& roster) {
  const Environment& environment = report.environment;
  std::multiset<std::string> facts{
      fmt::format("run {} {}/{} {}", report.suite, report.shard.index, report.shard.count, environment.opdiff)};
  for (const auto& [name, value] : environment.variables) {
    // A scheduler may give a requeued job another GPU. Its model is among the facts below.
    if (name != "CUDA_VISIBLE_DEVICES") facts.insert(fmt::format("variable {}={}", name, value));
  }
  for (const auto& backend : roster.backends) {
    const BackendSpec& spec = backend->spec();
    const BackendInfo& info = environment.backends.at(spec.name);
    facts.insert(fmt::format("backend {} {}", spec.name, info.device));
    for (const auto& [library, version] : info.libraries)
      facts.insert(fmt::format("library {} {} {}", spec.name, library, version));
  }
  return digest(facts);
}

}  // namespace opdiff
