#include "harness/runner/scheduler.hpp"

#include <unordered_map>

#include "harness/system/interrupt.hpp"
#include "harness/system/parallel.hpp"
#include "reports/json.hpp"
#include "reports/spill.hpp"

namespace opdiff {

Scheduler::Scheduler(const RunOptions& options, const Suite& suite, Roster& roster, Report& report, Terminal& terminal,
                     Journal* journal)
    : options_(options),
      suite_(suite),
      roster_(roster),
      report_(report),
      terminal_(terminal),
      journal_(journal),
      slots_(suite.size() * roster.backends.size()) {}

void Scheduler::restore(std::vector<std::vector<Result>> pairs) {
  std::unordered_map<std::string_view, std::size_t> cases;
  for (std::size_t index = 0; index < suite_.size(); ++index) cases[suite_[index].name] = index;
  for (std::vector<Result>& results : pairs) {
    const auto index = cases.find(results.front().case_name);
    const auto backend = std::ranges::find(roster_.backends, results.front().backend,
                                           [](const auto& backend) { return valid_utf8(backend->spec().name); });
    if (index == cases.end() || backend == roster_.backends.end()) continue;
    keep(std::move(results), slot_of(index->second, backend - roster_.backends.begin()));
  }
}

std::exception_ptr Scheduler::run() {
  std::exception_ptr failure;
  try {
    if (std::ranges::any_of(roster_.backends, &Backend::takes_turns)) take_turns();
    if (const std::int64_t jobs = std::min(options_.jobs, std::ssize(suite_)); jobs > 1) run_side_by_side(jobs);
    for (const Round& round : rounds()) {
      next_ = 0;
      take_cases(roster_.backends, round, true);
    }
  } catch (const Interrupted&) {
    terminal_.note("Interrupted: the report has the results so far.");
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  for (std::vector<Result>& slot : slots_) {
    report_.not_run -= slot.empty() ? 0 : 1;
    std::ranges::move(std::exchange(slot, {}), std::back_inserter(report_.results));
  }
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
      return true;
    });
  }
}

void Scheduler::take_cases(const Backends& backends, const Round& round, bool alone) {
  for (std::size_t index = next_++; index < suite_.size(); index = next_++) {
    std::unique_ptr<Case> test;
    for (const std::size_t i : round) {
      std::vector<Result>& slot = slot_of(index, i);
      if (!slot.empty() || !roster_.takes(backends[i]->spec(), suite_[index])) continue;
      throw_if_interrupted();
      if (!test) test = suite_[index].build();
      run_pair(index, *test, *backends[i], alone, slot);
    }
  }
}

void Scheduler::run_pair(std::size_t index, Case& test, Backend& backend, bool alone, std::vector<Result>& slot) {
  std::vector<Result> results;
  for (Outcome& outcome : check(test, backend, options_.check)) {
    if (options_.then) options_.then(test, backend, outcome.result);
    outcome.result.reproduce = reproduce_line(options_, report_.environment, suite_[index], outcome.result);
    results.push_back(std::move(outcome.result));
  }
  // A scheduler signals the workers too, and their deaths must not be kept as crashes.
  throw_if_interrupted();
  // The other jobs may hold what it lacked, so it has another turn when they have ended.
  if (!alone && std::ranges::count(results, kTooLittleMemory, &Result::cause) > 0) return;
  if (journal_ != nullptr) journal_->append(results);
  keep(std::move(results), slot);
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
