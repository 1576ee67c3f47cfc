#include "reports/changes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reports/json.hpp"
#include "reports/known_failure.hpp"

namespace opdiff {
namespace {

// A share is worth showing once it has tripled and is no longer small. Below that, another order of summation explains
// it.
constexpr double kGrowth = 3;
constexpr double kNotableShare = 0.25;

Change change(ChangeKind kind, const Result& result, std::string message) {
  return {kind, result.case_name, result.backend, result.variant, std::move(message)};
}

const OutputResult* output_named(const Result& result, const std::string& name) {
  const auto found = std::ranges::find(result.outputs, name, &OutputResult::name);
  return found == result.outputs.end() ? nullptr : &*found;
}

Change failure_change(const Result& old, const Result& now, const std::string& was_now) {
  if (std::string worse = worsening_of(old, now); !worse.empty()) {
    return change(ChangeKind::newly_failing, now, std::move(worse));
  }
  return change(ChangeKind::still_failing, now,
                old.verdict == now.verdict ? fmt::format("{}, as before", name_of(now.verdict)) : was_now);
}

/// Empty if there is none.
std::string new_allowance(const Result& old, const Result& now) {
  const auto is_new = [&](const std::string& name) { return std::ranges::count(old.allowed, name) == 0; };
  const auto found = std::ranges::find_if(now.allowed, is_new);
  return found == now.allowed.end() ? "" : *found;
}

/// A pass under a bound that was always too wide proved nothing, so nothing is lost with it. It is another matter
/// where a backend has made the bound that wide, by declaring a shortcut.
bool skip_loses_coverage(const Result& old, const Result& now, int revision) {
  if (old.verdict != Verdict::pass) return false;
  return now.cause != kBoundTooWide || (revision > 0 && !new_allowance(old, now).empty());
}

std::optional<Change> pass_change(const Result& old, const Result& now) {
  for (const OutputResult& output : now.outputs) {
    const OutputResult* before = output_named(old, output.name);
    if (before != nullptr && output.bound_used >= std::max(kNotableShare, kGrowth * before->bound_used)) {
      return change(
          ChangeKind::bound_grew, now,
          fmt::format("bound_used of {} was {:.2g}, now {:.2g}", output.name, before->bound_used, output.bound_used));
    }
  }
  if (const std::string allowance = new_allowance(old, now); !allowance.empty()) {
    return change(ChangeKind::note, now, "now allows " + allowance);
  }
  return std::nullopt;
}

std::map<std::string, std::string> facts_of(const Environment& environment) {
  std::map<std::string, std::string> facts{{"opdiff", environment.opdiff}, {"processor", environment.cpu}};
  for (const auto& [name, value] : environment.variables) facts[valid_utf8("$" + name)] = value;
  for (const auto& [name, backend] : environment.backends) {
    if (!backend.unavailable.empty()) continue;
    if (!backend.device.empty()) facts[valid_utf8(name + ": device")] = backend.device;
    for (const auto& [library, version] : backend.libraries)
      facts[valid_utf8(fmt::format("{}: {}", name, library))] = version;
  }
  return facts;
}

}  // namespace

std::optional<Change> change_of(const Result* old, const Result& now, int revision) {
  const bool failing = is_finding(now.verdict);
  if (old == nullptr) {
    if (!failing) return std::nullopt;
    return change(ChangeKind::newly_failing, now, fmt::format("not in the baseline, now {}", name_of(now.verdict)));
  }
  const bool same_case = old->case_hash == now.case_hash;
  const std::string was_now = fmt::format("{}was {}, now {}", same_case ? "" : "the case changed; ",
                                          name_of(old->verdict), name_of(now.verdict));
  if (now.verdict == Verdict::skip) {
    if (old->verdict == Verdict::skip) return std::nullopt;
    const ChangeKind kind = skip_loses_coverage(*old, now, revision) ? ChangeKind::lost_coverage : ChangeKind::note;
    return change(kind, now, fmt::format("{}: {}", was_now, now.message));
  }
  // What was known of another case neither excuses a failure of this one nor makes its pass a fix.
  if (!same_case) return change(failing ? ChangeKind::newly_failing : ChangeKind::note, now, was_now);
  if (failing) {
    return is_finding(old->verdict) ? failure_change(*old, now, was_now)
                                    : change(ChangeKind::newly_failing, now, was_now);
  }
  if (now.forward_only && !old->forward_only && old->verdict != Verdict::skip) {
    return change(old->verdict == Verdict::pass ? ChangeKind::lost_coverage : ChangeKind::note, now,
                  fmt::format("was {}, now {}", name_of(old->verdict), now.message));
  }
  if (is_finding(old->verdict)) return change(ChangeKind::fixed, now, was_now);
  return old->verdict == Verdict::pass ? pass_change(*old, now) : std::nullopt;
}

Change vanishing_of(const Result& old, bool other_variant_checked, const Environment& now) {
  const std::string was = fmt::format("was {}", name_of(old.verdict));
  if (old.case_name == kClosing) return change(ChangeKind::note, old, was + ", and did not fail this time");
  if (other_variant_checked) return change(ChangeKind::note, old, was + "; this variant is gone, and others ran");
  const ChangeKind kind = old.verdict == Verdict::pass ? ChangeKind::lost_coverage : ChangeKind::note;
  const auto backend = now.backends.find(old.backend);
  if (backend == now.backends.end()) return change(kind, old, was + "; its backend was not run");
  if (backend->second.unavailable.empty()) return change(kind, old, was + ", now has no result");
  return change(kind, old, fmt::format("{}; its backend cannot run: {}", was, backend->second.unavailable));
}

std::vector<EnvironmentChange> environment_changes(const Environment& old, const Environment& now) {
  std::map<std::string, EnvironmentChange> facts;
  const auto fact = [&](const std::string& name) -> EnvironmentChange& {
    return facts.try_emplace(name, EnvironmentChange{name, "absent", "absent"}).first->second;
  };
  for (const auto& [name, value] : facts_of(old)) fact(name).was = valid_utf8(value);
  for (const auto& [name, value] : facts_of(now)) fact(name).now = valid_utf8(value);
  std::vector<EnvironmentChange> changes;
  for (const auto& [name, change] : facts) {
    if (change.was != change.now) changes.push_back(change);
  }
  return changes;
}

}  // namespace opdiff
