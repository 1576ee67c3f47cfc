#include "harness/runner/scheduler.hpp"

#include "harness/runner/loaded_files.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/parallel.hpp"
#include "reports/json.hpp"
#include "reports/spill.hpp"

namespace opdiff {
namespace {

// A case that fails half of the time then passes for steady once in a thousand runs.
constexpr std::int64_t kConfirmationsOfAFlake = 9;

}  // namespace

Scheduler::Scheduler(const RunOptions& options, const Suite& suite, Roster& roster, Report& report, Terminal& terminal,
                     Journal* journal)
    : options_(options),
      suite_(suite),
      roster_(roster),
      report_(report),
      terminal_(terminal),
      journal_(journal),
      slots_(suite.size() * roster.backends.size()) {
  for (std::size_t index = 0; index < suite_.size(); ++index) index_[suite_[index].name] = index;
}

std::size_t Scheduler::place_of(const std::string& backend) const {
  const auto name_of = [](const auto& each) { return valid_utf8(each->spec().name); };
  return std::ranges::find(roster_.backends, valid_utf8(backend), name_of) - roster_.backends.begin();
}

void Scheduler::restore(std::vector<std::vector<Result>> pairs) {
  std::map<std::vector<Result>*, std::vector<Result>> latest;
  for (std::vector<Result>& results : pairs) {
    const auto index = index_.find(results.front().case_name);
    const std::size_t backend = place_of(results.front().backend);
    if (backend == roster_.backends.size()) continue;
    if (index != index_.end()) {
      latest[&slot_of(index->second, backend)] = std::move(results);
    } else if (results.front().case_name == kClosing) {
      keep_closing(std::move(results.front()), false);
    }
  }
  for (auto& [slot, results] : latest) keep(std::move(results), *slot);
}

void Scheduler::expect_flakes(const Report& baseline) {
  for (const Result& result : baseline.results) {
    if (result.verdict == Verdict::flaky) flaky_.emplace(result.case_hash, result.backend);
  }
}

std::exception_ptr Scheduler::run() {
  std::exception_ptr failure;
  bool closed = false;
  try {
    if (std::ranges::any_of(roster_.backends, &Backend::takes_turns)) take_turns();
    if (const std::int64_t jobs = std::min(options_.jobs, std::ssize(suite_)); jobs > 1) run_side_by_side(jobs);
    for (const Round& round : rounds()) {
      next_ = 0;
      take_cases(roster_.backends, round, true);
    }
    retire(roster_.backends);
    closed = true;
  } catch (const Interrupted&) {
    terminal_.note("Interrupted: the report has the results so far.");
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  for (std::vector<Result>& slot : slots_) {
    report_.not_run -= slot.empty() ? 0 : 1;
    std::ranges::move(std::exchange(slot, {}), std::back_inserter(report_.results));
  }
  // Every pair may have its result, but a worker has yet to say how it ends.
  if (!closed) report_.not_run = std::max<std::int64_t>(report_.not_run, 1);
  for (auto& [backend, result] : closings_) report_.results.push_back(std::move(result));
  return failure;
}

void Scheduler::take_turns() {
  exclusive_ = true;
  terminal_.note("A GPU takes one process at a time here, so its backends take turns, with one worker on each GPU.");
}

std::vector<Scheduler::Round> Scheduler::rounds() const {
  std::vector<Round> all(1);
  for (std::size_t i = 0; i < roster_.backends.size(); ++i) {
    (exclusive_ && roster_.backends[i]->hello().on_gpu ? all.emplace_back() : all.front()).push_back(i);
  }
  std::erase(all, Round());
  return all;
}

std::vector<Gpus> Scheduler::survey_gpus(std::int64_t jobs) {
  for (const auto& backend : roster_.backends) backend->discard_worker();
  std::vector<Gpus> gpus;
  bool mode_is_known = exclusive_;
  for (const auto& backend : roster_.backends) {
    const Hello& hello = backend->hello();
    gpus.push_back(hello.on_gpu ? find_gpus(backend->spec(), hello.device, jobs) : Gpus());
    if (gpus.back().ids.empty()) continue;
    terminal_.note(gpus.back().note);
    if (!std::exchange(mode_is_known, true) && any_is_exclusive(backend->spec(), gpus.back())) take_turns();
  }
  return gpus;
}

void Scheduler::run_side_by_side(std::int64_t jobs) {
  const std::vector<Gpus> gpus = survey_gpus(jobs);
  for (const Round& round : rounds()) {
    const bool one_a_gpu = exclusive_ && roster_.backends[round[0]]->hello().on_gpu;
    const std::int64_t count = one_a_gpu ? std::ssize(gpus[round[0]].ids) : jobs;
    next_ = 0;
    parallel_tasks(count, static_cast<int>(count), [&](std::int64_t job) {
      Backends own;
      for (std::size_t i = 0; i < gpus.size(); ++i) {
        const BackendSpec& spec = roster_.backends[i]->spec();
        const std::vector<std::string>& ids = gpus[i].ids;
        own.push_back(std::make_unique<Backend>(ids.empty() ? spec : on_gpu(spec, ids[job % ids.size()])));
      }
      take_cases(own, round, false);
      retire(own);
      return true;
    });
  }
}

void Scheduler::take_cases(const Backends& backends, const Round& round, bool alone) {
  for (std::size_t index = next_++; index < suite_.size(); index = next_++) {
    std::unique_ptr<Case> test;
    for (const std::size_t i : round) {
      if (!slot_of(index, i).empty() || !roster_.takes(backends[i]->spec(), suite_[index])) continue;
      throw_if_interrupted();
      if (!test) test = suite_[index].build();
      run_pair(index, *test, *backends[i], alone);
    }
  }
}

void Scheduler::retire(const Backends& backends) {
  // All first, since a replay on an exclusive GPU retires the others.
  for (const auto& backend : backends) backend->retire_worker();
  for (const auto& backend : backends) {
    Inquiry inquiry(options_, report_.environment, suite_, index_, *backend);
    inquiry.hear_ending();
    throw_if_interrupted();
    take_up(inquiry, *backend);
  }
}

std::vector<Result> Scheduler::results_of(std::size_t index, Case& test, Backend& backend, Inquiry& inquiry) {
  CheckOptions options = options_.check;
  if (flaky_.contains({suite_[index].hash, backend.spec().name})) options.confirmations = kConfirmationsOfAFlake;
  std::vector<Outcome> outcomes = check(test, backend, options, suite_[index].hash);
  if (std::ranges::any_of(outcomes, [&](const Outcome& outcome) { return inquiry.acquits(outcome); })) {
    outcomes = check(test, backend, options, suite_[index].hash);
  }
  std::vector<Result> results;
  for (Outcome& outcome : outcomes) {
    if (options_.then) options_.then(test, backend, outcome.result);
    inquiry.complete(outcome);
    results.push_back(std::move(outcome.result));
  }
  inquiry.hear_ending();
  for (const LateFault& fault : inquiry.late_faults) {
    if (fault.run.case_name != test.name) continue;
    for (Result& result : results) Inquiry::charge(fault, result);
  }
  return results;
}

void Scheduler::run_pair(std::size_t index, Case& test, Backend& backend, bool alone) {
  Inquiry inquiry(options_, report_.environment, suite_, index_, backend);
  inquiry.hear_ending();  // Another backend's case may have retired its worker.
  std::vector<Result> results = results_of(index, test, backend, inquiry);
  // A scheduler signals the workers too, and their deaths must not be kept as crashes.
  throw_if_interrupted();
  take_up(inquiry, backend);
  // The other jobs may hold what it lacked, so it has another turn when they have ended.
  if (!alone && std::ranges::count(results, kTooLittleMemory, &Result::cause) > 0) return;
  to_journal(results);
  keep(std::move(results), slot_of(index, place_of(backend.spec().name)));
}

void Scheduler::take_up(const Inquiry& inquiry, const Backend& backend) {
  for (const LateFault& fault : inquiry.late_faults) {
    std::vector<Result>& slot = slot_of(index_.at(fault.run.case_name), place_of(backend.spec().name));
    for (Result& result : slot) {
      if (!Inquiry::charge(fault, result)) continue;
      to_journal(slot);
      terminal_.result(result);
    }
  }
  if (inquiry.closing) keep_closing(*inquiry.closing, true);
}

void Scheduler::keep_closing(Result result, bool is_new) {
  const std::scoped_lock lock(closings_mutex_);
  const std::string backend = valid_utf8(result.backend);
  if (closings_.contains(backend)) return;
  if (is_new) to_journal({result});
  terminal_.result(result);
  closings_[backend] = std::move(result);
}

void Scheduler::to_journal(const std::vector<Result>& results) {
  if (journal_ != nullptr) journal_->append(results, take_newly_loaded);
}

void Scheduler::keep(std::vector<Result> results, std::vector<Result>& slot) {
  for (Result& result : results) {
    terminal_.result(result);
    spill_plots(result);
  }
  slot = std::move(results);
  terminal_.pair_done();
}

std::vector<Result>& Scheduler::slot_of(std::size_t index, std::size_t backend) {
  return slots_[index * roster_.backends.size() + backend];
}

}  // namespace opdiff
