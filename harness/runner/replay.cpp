#include "harness/runner/replay.hpp"

#include "harness/system/stopwatch.hpp"

namespace opdiff {
namespace {

// After this long, a list of runs that shows the fault is short enough.
constexpr double kNarrowingSeconds = 60;

bool loses_the_worker(Verdict verdict) {
  return verdict == Verdict::crash || verdict == Verdict::memory || verdict == Verdict::timeout;
}

}  // namespace

Replay::Replay(const Suite& suite, const CaseIndex& index, Backend& backend, CheckOptions options)
    : suite_(suite), index_(index), backend_(backend), options_(std::move(options)) {
  options_.explain = false;
}

Verdict Replay::play(const History& runs) {
  backend_.discard_worker();
  Verdict verdict = Verdict::pass;
  for (const PastRun& run : runs) {
    if (loses_the_worker(verdict)) return Verdict::crash;
    verdict = attempt(*suite_[index_.at(run.case_name)].build(), backend_, run.variant, options_).result.verdict;
  }
  return verdict;
}

std::optional<BadEnding> Replay::play_and_close(const History& runs) {
  if (loses_the_worker(play(runs))) return BadEnding();
  backend_.retire_worker();
  return backend_.take_bad_ending();
}

History Replay::narrowed(History runs, const std::function<bool(const History&)>& fails) {
  const Stopwatch spent;
  if (!runs.empty() && fails({runs.back()})) {
    runs = {runs.back()};
  } else if (runs.size() < 2 || !fails(runs)) {
    runs.clear();
  }
  while (runs.size() > 1 && spent.seconds() < kNarrowingSeconds) {
    const auto middle = runs.begin() + std::ssize(runs) / 2;
    History half(middle, runs.end());
    if (!fails(half) && !fails(half = History(runs.begin(), middle))) break;
    runs = std::move(half);
  }
  backend_.discard_worker();
  return runs;
}

std::optional<LateFault> Replay::find_late_fault(const History& history) {
  std::optional<BadEnding> latest;
  const History found = narrowed(history, [&](const History& runs) {
    std::optional<BadEnding> ending = play_and_close(runs);
    if (!ending || ending->in_close) return false;
    latest = std::move(ending);
    return true;
  });
  if (found.size() != 1 || !latest || !is_finding(latest->result.verdict)) return std::nullopt;
  return LateFault{found[0], std::move(latest->result)};
}

History Replay::find_prelude(const History& earlier, const Result& finding) {
  return narrowed(earlier, [&](History runs) {
    runs.push_back({finding.case_name, finding.variant});
    return play(runs) == finding.verdicts.at(0);
  });
}

History Replay::find_spoilers_of_close(const History& history) {
  return narrowed(history, [&](const History& runs) { return play_and_close(runs).has_value(); });
}

}  // namespace opdiff
