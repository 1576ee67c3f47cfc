#include "reports/known_failure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace opdiff {
namespace {

// Three, less what a baseline's rounding may have added.
constexpr double kWorseBy = 2.98;

/// Empty for a flaky result of the first release, which did not list them.
std::vector<Verdict> verdicts_of(const Result& result) {
  return result.verdict == Verdict::flaky ? result.verdicts : std::vector{result.verdict};
}

std::string other_verdict(const Result& old, const Result& now) {
  const std::vector<Verdict> known = verdicts_of(old);
  const bool always_failed = !known.empty() && std::ranges::all_of(known, is_finding);
  if (now.verdict != Verdict::flaky && !always_failed) {
    return fmt::format("was flaky, now {} every time", name_of(now.verdict));
  }
  for (const Verdict verdict : verdicts_of(now)) {
    if (known.empty() || !is_finding(verdict) || std::ranges::count(known, verdict) > 0) continue;
    return fmt::format("was {}, now {}{}", name_of(old.verdict), verdict == now.verdict ? "" : "sometimes ",
                       name_of(verdict));
  }
  return "";
}

// A wild pointer gives different signals, and lands in different buffers, from run to run.
bool is_wild(const std::string& cause) {
  return cause.starts_with("a write outside") || cause.starts_with("a write to an earlier") ||
         cause.starts_with("an access outside") || cause == "SIGSEGV" || cause == "SIGBUS";
}

std::string other_cause(const Result& old, const Result& now) {
  // A drift's cause is a guess from the look of its errors.
  if (old.verdict != now.verdict || now.verdict == Verdict::drift || now.verdict == Verdict::flaky) return "";
  if (old.cause.empty() || old.cause == now.cause || old.cause == kVaryingCrash || now.cause == kVaryingCrash)
    return "";
  if (is_wild(old.cause) && is_wild(now.cause)) return "";
  return fmt::format("the cause was {}, and is now {}", old.cause, now.cause);
}

std::string more_damage(const Result& old, const Result& now) {
  if (old.damaged == 0 || static_cast<double>(now.damaged) < kWorseBy * static_cast<double>(old.damaged)) return "";
  return fmt::format("the count of damaged elements was {}, now {}", old.damaged, now.damaged);
}

template <class Measure>
std::ranges::minmax_result<double> range_of(const OutputResult& output, Measure Severity::*measure) {
  std::vector<double> values{static_cast<double>(output.severity().*measure)};
  for (const Severity& rerun : output.reruns) values.push_back(static_cast<double>(rerun.*measure));
  return std::ranges::minmax(values);
}

/// The best of today's runs is set against the worst of the baseline's. A measure of 0 is one that the baseline lacks.
std::string growth_of(const OutputResult& old, const OutputResult& now, bool same_bounds, bool is_flaky) {
  const auto grown = [&](auto measure, const char* what, auto held_to) {
    const double was = range_of(old, measure).max;
    const double is = range_of(now, measure).min;
    if (is == 0 || is < kWorseBy * held_to(was)) return std::string();
    return fmt::format("{} of {} was {:.3g}, now {:.3g}", what, now.name, was, is);
  };
  const auto size = [](double was) { return was > 0 ? was : HUGE_VAL; };
  // A count that is left to chance has a standard deviation of about its root, which a few runs may not show.
  const double deviations = is_flaky || !old.reruns.empty() || !now.reruns.empty() ? 2 : 0;
  const double more_checked = old.checked > 0 ? std::max(1.0, static_cast<double>(now.checked) / old.checked) : 1;
  const auto count = [&](double was) { return (was + deviations * std::sqrt(std::max(was, 1.0))) * more_checked; };

  std::string growth = grown(&Severity::largest_error, "the largest error", size);
  const bool is_measured = old.largest_error > 0 || old.not_finite > 0;
  if (growth.empty() && (same_bounds || !is_measured)) growth = grown(&Severity::bound_used, "bound_used", size);
  if (growth.empty() && old.wrong > 0) growth = grown(&Severity::wrong, "the count of wrong elements", count);
  if (growth.empty() && is_measured) growth = grown(&Severity::not_finite, "the count of infinite errors", count);
  return growth;
}

std::string worse_values(const Result& old, const Result& now) {
  const auto drifts = [](const OutputResult& output) { return output.bound_used > 1; };
  // What it kept may be a run that gave no values.
  if (old.verdict == Verdict::flaky && std::ranges::none_of(old.outputs, drifts)) return "";
  const bool is_flaky = old.verdict == Verdict::flaky || now.verdict == Verdict::flaky;
  for (const OutputResult& output : now.outputs) {
    const auto before = std::ranges::find(old.outputs, output.name, &OutputResult::name);
    if (!drifts(output) || before == old.outputs.end()) continue;
    if (!drifts(*before)) return "the drift has spread to " + output.name;
    if (std::string growth = growth_of(*before, output, old.allowed == now.allowed, is_flaky); !growth.empty()) {
      return growth;
    }
  }
  return "";
}

}  // namespace

std::string worsening_of(const Result& old, const Result& now) {
  for (const auto rule : {other_verdict, other_cause, more_damage, worse_values}) {
    if (std::string worse = rule(old, now); !worse.empty()) return worse;
  }
  return "";
}

}  // namespace opdiff
