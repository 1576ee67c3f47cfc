#include "reports/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <tuple>

#include "reports/fingerprint.hpp"
#include "reports/printable.hpp"
#include "reports/read.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kMostNamed = 20;

[[noreturn]] void refuse(const std::string& reason) { throw std::runtime_error("cannot merge: " + printable(reason)); }

/// Nodes of a cluster may differ in their hardware, so the merged report names each kind once.
void add_distinct(std::string& list, const std::string& item) {
  if (fmt::format("; {}; ", list).find(fmt::format("; {}; ", item)) == std::string::npos) list += "; " + item;
}

/// They may not differ in their software: the report would then describe no one system.
void merge_environment(Environment& merged, const Environment& shard, const std::string& both) {
  if (shard.opdiff != merged.opdiff) refuse(both + " were written by different versions of opdiff");
  add_distinct(merged.cpu, shard.cpu);
  for (const auto& [name, value] : shard.variables)
    add_distinct(merged.variables.try_emplace(name, value).first->second, value);
  for (const auto& [name, backend] : shard.backends) {
    BackendInfo& known = merged.backends.try_emplace(name, backend).first->second;
    if (known.libraries != backend.libraries) refuse(fmt::format("{} ran {} with different libraries", both, name));
    add_distinct(known.device, backend.device);
    known.named = known.named || backend.named;
  }
}

/// A scheduler sets some for each node. The others say where to look for code, and what was found is compared itself.
bool may_differ(const std::string& variable) {
  return variable == "CUDA_VISIBLE_DEVICES" || variable.ends_with("_NUM_THREADS") || variable.ends_with("PATH") ||
         variable == "OPDIFF_PYTHON" || variable == "VIRTUAL_ENV" || variable == "PYTHONHOME";
}

void require_same_code(const Report& one, const Report& other, const std::string& both) {
  if (one.revision != other.revision) refuse(both + " were written by different versions of opdiff");
  if (one.revision == 0) return;
  for (const auto& [name, value] : one.environment.variables) {
    const auto same = other.environment.variables.find(name);
    if (may_differ(name) || (same != other.environment.variables.end() && same->second == value)) continue;
    refuse(fmt::format("{} ran with different values of {}", both, name));
  }
  if (const std::string changed = changed_file(one.loaded, other.loaded, true); !changed.empty()) {
    refuse(fmt::format("{} did not run the same code: {} has changed", both, changed));
  }
}

void add_shard(Report& merged, Report shard, const std::string& both) {
  if (shard.suite != merged.suite) refuse(both + " are from different suites: their cases, backends or options differ");
  if (shard.shard.count != merged.shard.count) {
    refuse(fmt::format("{} are from runs of {} and {} shards", both, merged.shard.count, shard.shard.count));
  }
  require_same_code(merged, shard, both);
  require_same_code(shard, merged, both);
  merge_environment(merged.environment, shard.environment, both);
  merged.loaded.merge(shard.loaded);
  merged.started = std::min(merged.started, shard.started);
  merged.seconds += shard.seconds;
  merged.not_run += shard.not_run;
  std::ranges::move(shard.results, std::back_inserter(merged.results));
}

void check_all_present(const std::map<int, std::string>& seen, int count) {
  std::vector<std::string> missing;
  for (std::int64_t index = 1; index <= count && missing.size() <= kMostNamed; ++index) {
    if (!seen.contains(index))
      missing.push_back(missing.size() < kMostNamed ? fmt::format("{}/{}", index, count) : "...");
  }
  if (!missing.empty()) refuse(fmt::format("missing shard {}", fmt::join(missing, ", ")));
}

}  // namespace

Report merge_reports(const std::vector<std::string>& paths) {
  Report merged;
  std::map<int, std::string> seen;
  for (const std::string& path : paths) {
    Report shard = read_current_report(path);
    if (shard.suite.empty()) refuse(path + " is not the report of a run");
    const Shard place = shard.shard;
    if (seen.empty()) {
      merged = std::move(shard);
    } else {
      add_shard(merged, std::move(shard), fmt::format("{} and {}", paths.front(), path));
    }
    if (const auto [other, is_new] = seen.try_emplace(place.index, path); !is_new) {
      refuse(fmt::format("shard {}/{} is repeated, in {} and {}", place.index, place.count, other->second, path));
    }
  }
  check_all_present(seen, merged.shard.count);
  merged.shard = {};
  std::ranges::stable_sort(merged.results, {}, [](const Result& r) { return std::tie(r.case_name, r.backend); });
  // Each shard has workers of its own to close.
  const auto both_close = [](const Result& a, const Result& b) {
    return a.case_name == kClosing && b.case_name == kClosing && a.backend == b.backend && a.verdict == b.verdict;
  };
  merged.results.erase(std::unique(merged.results.begin(), merged.results.end(), both_close), merged.results.end());
  return merged;
}

}  // namespace opdiff
