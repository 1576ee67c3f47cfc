// Pairs each result with its counterpart in the baseline. changes.cpp says what the difference of a pair means.
#include "reports/comparison.hpp"

#include <algorithm>
#include <tuple>

#include "reports/changes.hpp"
#include "reports/json.hpp"

namespace opdiff {
namespace {

using Key = std::tuple<std::string, std::string, std::string>;
using Pair = std::pair<std::string, std::string>;

/// A baseline has been through JSON, so the names on both sides are compared as JSON keeps them. The variant
/// "default" is what a backend ran before it offered any.
Key key_of(const std::string& identity, const Result& result) {
  return {valid_utf8(identity), valid_utf8(result.backend),
          result.variant == "default" ? "" : valid_utf8(result.variant)};
}

Pair pair_of(const Result& result) { return {valid_utf8(result.case_name), valid_utf8(result.backend)}; }

bool is_left_out(const Result& old, const LeftOut& left_out, bool same_selection) {
  // A case that the baseline's own selection no longer picks has lost a tag, which is no choice of this run.
  return left_out.by_shard.contains(old.case_name) ||
         (!same_selection && left_out.by_selection.contains(old.case_name));
}

/// For each result of the report, the baseline's result of that name, or else one of that hash whose name is gone.
std::vector<const Result*> counterparts(const std::vector<const Result*>& baseline, const Report& report) {
  std::set<Pair> present;
  for (const Result& result : report.results) present.insert(pair_of(result));
  std::map<Key, const Result*> by_name;
  std::multimap<Key, const Result*> renamed;
  for (const Result* old : baseline) {
    by_name.emplace(key_of(old->case_name, *old), old);
    if (!old->case_hash.empty() && !present.contains(pair_of(*old))) renamed.emplace(key_of(old->case_hash, *old), old);
  }

  std::vector<const Result*> found(report.results.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Result& result = report.results[i];
    if (const auto named = by_name.find(key_of(result.case_name, result)); named != by_name.end()) {
      found[i] = named->second;
    } else if (const auto hashed = renamed.find(key_of(result.case_hash, result)); hashed != renamed.end()) {
      found[i] = hashed->second;
      renamed.erase(hashed);
    }
  }
  return found;
}

void add_vanished(const std::vector<const Result*>& baseline, const std::vector<const Result*>& found,
                  const Report& report, Comparison& comparison) {
  std::set<Key> matched;
  std::set<Pair> checked;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] != nullptr) matched.insert(key_of(found[i]->case_name, *found[i]));
    if (report.results[i].verdict == Verdict::skip) continue;
    checked.insert(pair_of(report.results[i]));
    if (found[i] != nullptr) checked.insert(pair_of(*found[i]));
  }
  for (const Result* old : baseline) {
    if (old->verdict == Verdict::skip || matched.contains(key_of(old->case_name, *old))) continue;
    comparison.changes.push_back(vanishing_of(*old, checked.contains(pair_of(*old)), report.environment));
  }
}

}  // namespace

Comparison compare_reports(const Report& baseline, const std::string& baseline_name, const Report& report,
                           const LeftOut& left_out) {
  Comparison comparison{.baseline = baseline_name,
                        .environment = environment_changes(baseline.environment, report.environment)};
  std::vector<const Result*> in_scope;
  for (const Result& old : baseline.results) {
    if (!is_left_out(old, left_out, baseline.selection == report.selection)) in_scope.push_back(&old);
  }
  comparison.left_out = std::ssize(baseline.results) - std::ssize(in_scope);

  const std::vector<const Result*> found = counterparts(in_scope, report);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::optional<Change> change = change_of(found[i], report.results[i], baseline.revision)) {
      change->result = static_cast<std::int64_t>(i);
      comparison.changes.push_back(std::move(*change));
    }
  }
  add_vanished(in_scope, found, report, comparison);
  std::ranges::stable_sort(comparison.changes, {}, &Change::kind);
  return comparison;
}

}  // namespace opdiff
