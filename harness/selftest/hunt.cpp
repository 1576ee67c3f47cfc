#include "harness/selftest/hunt.hpp"

namespace opdiff {
namespace {

// Only for a bug that hangs, whose first case takes a millisecond. A slow machine could fail others by it.
constexpr double kHangSeconds = 2;

Flagged flags_of(const Outcome& outcome) {
  const Verdict verdict = outcome.result.verdict;
  const bool compared =
      std::ranges::any_of(outcome.result.outputs, [](const auto& output) { return output.checked > 0; });
  // Any test notices a crash, an error or a wrong shape. Of a stray write, `allclose` sees only what it does to values.
  const bool plain_to_see = is_finding(verdict) && !compared && verdict != Verdict::memory;
  Flagged flagged{is_finding(verdict)};
  for (std::size_t i = 0; i < kPeerTolerances.size(); ++i) flagged[i + 1] = plain_to_see || outcome.allclose_fails[i];
  return flagged;
}

}  // namespace

std::vector<PlantedBug> planted_bugs() {
  Backend faulty(resolve_backend("faulty"));
  const Hello& hello = faulty.open();
  require(!hello.planted_bugs.empty(), "the faulty backend cannot run here: {}", hello.unavailable);
  return hello.planted_bugs;
}

Hunt::Hunt(Screening screening)
    : screening_(screening),
      small_(load_suite({{shipped_suite("smoke"), shipped_suite("regressions"), shipped_suite("odd")}})),
      large_(load_suite({{shipped_suite("large")}})),
      right_(resolve_backend("cpu")) {
  std::ranges::stable_sort(large_, {}, &SuiteEntry::work);
}

const Flagged& Hunt::control(Case& test) {
  if (!controls_.contains(test.name))
    controls_[test.name] = flags_of(check(test, right_, {.explain = false, .screening = screening_}).at(0));
  return controls_.at(test.name);
}

Catch Hunt::pursue(const PlantedBug& bug) {
  Backend faulty(resolve_backend("faulty:" + bug.name));
  CheckOptions options{.screening = screening_};
  if (bug.hangs) options.timeout = kHangSeconds;
  Catch found;
  for (const SuiteEntry& entry : bug.needs_large_tensors ? large_ : small_) {
    if (std::ranges::count(bug.ops, entry.op->name) == 0) continue;
    const auto test = entry.build();
    Outcome outcome = std::move(check(*test, faulty, options).at(0));
    ++found.cases_run;
    const Flagged flagged = flags_of(outcome);
    const Flagged& anyway = control(*test);
    // To flag a case that is flagged without the bug too is not to catch the bug.
    for (std::size_t i = 0; i < flagged.size(); ++i) found.flagged[i] = found.flagged[i] || (flagged[i] && !anyway[i]);
    if (found.flagged[0]) {
      found.result = std::move(outcome.result);
      break;
    }
  }
  return found;
}

}  // namespace opdiff
