#include "harness/fuzz/fuzz.hpp"

#include <atomic>
#include <filesystem>
#include <future>

#include "harness/fuzz/causes.hpp"
#include "harness/fuzz/explorer.hpp"
#include "harness/fuzz/finding.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/stopwatch.hpp"
#include "harness/system/text.hpp"
#include "harness/user_ops/graph.hpp"
#include "reports/printable.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {
namespace {

constexpr double kProgressSeconds = 10;
constexpr std::int64_t kMostSearchJobs = 256;

// What the jobs of one search share.
class Search {
 public:
  Search(const FuzzOptions& options, std::vector<const Op*> ops)
      : options_(options), ops_(std::move(ops)), algorithms_(options.run.jobs) {}

  /// The first job draws the cases that a search with one job does.
  void run_job(std::int64_t job, Backend& backend) try {
    const std::uint64_t seed = options_.run.selection.seed.value_or(0);
    Explorer explorer(ops_, job == 0 ? seed : random_bits(seed, job));
    for (std::int64_t done = 0; has_another(job, done); ++done) {
      throw_if_interrupted();
      try_case(explorer, backend);
      const std::scoped_lock lock(mutex_);
      algorithms_[job] = explorer.algorithms();
      if (stopwatch_.seconds() < shown_ + kProgressSeconds) continue;
      shown_ = stopwatch_.seconds();
      print_progress();
    }
  } catch (...) {
    has_failed_ = true;
    throw;
  }

  int conclude() const {
    print_progress();
    for (const auto& cause : causes_.all())
      fmt::print("  {}: {}\n", printable(cause.file), counted(cause.cases, "case"));
    if (broken_ > 0)
      fmt::print("The reference could not judge {}. The last: {}\n", counted(broken_, "case"), printable(last_broken_));
    if (!causes_.all().empty()) return kFindings;
    if (valid_passes_ > 0) return kSuccess;
    fmt::print("No valid case was checked. {}\n", printable(last_skip_));
    return kNotRun;
  }

 private:
  // Each job has a fixed share of the cases, so that which are drawn does not depend on timing.
  bool has_another(std::int64_t job, std::int64_t done) {
    const std::scoped_lock lock(mutex_);
    return !has_failed_ && (options_.cases == 0 || done * options_.run.jobs + job < options_.cases) && !has_enough() &&
           (!options_.minutes || stopwatch_.seconds() < *options_.minutes * 60);
  }

  bool has_enough() const { return options_.findings > 0 && std::ssize(causes_.all()) >= options_.findings; }

  void print_progress() const {
    fmt::print("{:.0f} s: {}, {} skipped, {}, {}\n", stopwatch_.seconds(), counted(cases_, "case"), skipped_,
               counted(std::ranges::max(algorithms_), "algorithm"), counted(std::ssize(causes_.all()), "finding"));
    std::fflush(stdout);
  }

  void try_case(Explorer& explorer, Backend& backend) {
    const Sketch& sketch = explorer.next();
    CheckOptions quickly = options_.run.check;
    quickly.explain = quickly.confirm = false;
    const std::vector<Outcome> outcomes = check(*case_of(sketch), backend, quickly);
    std::unique_lock lock(mutex_);
    ++cases_;
    bool ran = false;
    for (const Outcome& outcome : outcomes) {
      const Result& result = outcome.result;
      explorer.reached(result.algorithm);
      if (is_reference_at_fault(result)) {
        ++broken_;
        last_broken_ = result.message;
        continue;
      }
      ran = ran || result.verdict != Verdict::skip;
      if (result.verdict == Verdict::skip) last_skip_ = "The last skip: " + result.message;
      if (result.verdict == Verdict::pass && sketch.rejection.empty()) ++valid_passes_;
      if (is_finding(result.verdict) && !causes_.explain({sketch, result})) pursue({sketch, result}, backend, lock);
    }
    explorer.ran(ran);
    if (!ran) ++skipped_;
  }

  // The other jobs go on while it is shrunk.
  void pursue(const Failure& found, Backend& backend, std::unique_lock<std::mutex>& lock) {
    fmt::print("Case {} gives {} in {}.\n", cases_, name_of(found.result.verdict), found.result.op);
    std::fflush(stdout);
    lock.unlock();
    const Failure failure = confirmed(found, backend, options_.run.check);
    const Shrunk shrunk = options_.leave_unshrunk
                              ? Shrunk{failure}
                              : shrink(failure, backend, options_.run.check, options_.shrink_minutes);
    lock.lock();
    const bool is_known = causes_.explain(shrunk.failure);
    causes_.pursue(found);
    if (is_known) return fmt::print("  It shrinks to an earlier finding.\n");
    // By its hash, so that another search into the same folder overwrites no other case.
    const std::string name = fmt::format("{}-{}-{}", found.result.op, name_of(shrunk.failure.result.verdict),
                                         case_of(shrunk.failure.sketch)->hash().substr(0, 8));
    const std::string path = std::filesystem::path(options_.out) / (name + ".json");
    causes_.add({Causes::kind_of(shrunk.failure), shrunk.needed_traits, path});
    hand_over(shrunk, name, path, options_.run);
  }

  const FuzzOptions& options_;
  const std::vector<const Op*> ops_;
  const Stopwatch stopwatch_;
  std::atomic<bool> has_failed_ = false;

  std::mutex mutex_;  // For all below, and for printing.
  Causes causes_;
  std::vector<std::int64_t> algorithms_;  // By job.
  double shown_ = 0;
  std::int64_t cases_ = 0;
  std::int64_t skipped_ = 0;
  std::int64_t broken_ = 0;
  std::int64_t valid_passes_ = 0;
  std::string last_skip_;
  std::string last_broken_;
};

// A backend belongs to the thread that made it.
void run_jobs(Search& search, std::int64_t jobs, Backend& first) {
  std::vector<std::future<void>> others;
  for (std::int64_t job = 1; job < jobs; ++job) {
    others.push_back(std::async(std::launch::async, [&search, job, spec = first.spec()] {
      Backend backend(spec);
      if (!can_run(backend)) throw std::runtime_error("a second worker cannot start; leave out --jobs");
      search.run_job(job, backend);
    }));
  }
  search.run_job(0, first);
  for (std::future<void>& other : others) other.get();
}

std::vector<const Op*> chosen_ops(const std::vector<std::string>& names) {
  for (const std::string& name : names) require(op_named(name).draw != nullptr, "{} cannot draw random cases", name);
  std::vector<const Op*> ops = all_ops();
  std::erase_if(ops, [&](const Op* op) {
    return op->draw == nullptr || (!names.empty() && std::ranges::count(names, op->name) == 0);
  });
  return ops;
}

}  // namespace

int fuzz(const FuzzOptions& options) {
  require(options.run.jobs <= kMostSearchJobs, "--jobs is past the limit of {}", kMostSearchJobs);
  std::vector<const Op*> ops = chosen_ops(options.run.selection.ops);
  Backend backend(searchable_backend(options.run));
  std::filesystem::create_directories(options.out);
  { const StagedFile writable(options.out + "/finding"); }  // Better known now than after the search.
  catch_interrupts();
  if (!can_run(backend)) return kNotRun;
  for (const std::string& op : options.run.selection.ops) {
    if (backend.offers(op)) continue;
    fmt::print("{} does not offer {}.\n", printable(backend.spec().name), op);
    return kNotRun;
  }
  std::erase_if(ops, [&](const Op* op) {
    // A backend that lists no ops takes all the single ones.
    const bool is_unasked = is_graph(*op) && backend.hello().ops.empty() && options.run.selection.ops.empty();
    return is_unasked || !backend.offers(op->name);
  });
  if (ops.empty()) {
    fmt::print("{} offers no op that can draw cases.\n", printable(backend.spec().name));
    return kNotRun;
  }
  Search search(options, ops);
  try {
    run_jobs(search, options.run.jobs, backend);
  } catch (const Interrupted&) {
    search.conclude();
    throw;
  }
  return search.conclude();
}

}  // namespace opdiff
