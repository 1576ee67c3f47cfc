#include "harness/fuzz/fuzz.hpp"

#include <filesystem>

#include "harness/fuzz/causes.hpp"
#include "harness/fuzz/explorer.hpp"
#include "harness/fuzz/finding.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/stopwatch.hpp"
#include "harness/system/text.hpp"
#include "reports/printable.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {
namespace {

constexpr double kProgressSeconds = 10;

class Search {
 public:
  Search(const FuzzOptions& options, Backend& backend, const std::vector<const Op*>& ops)
      : options_(options), backend_(backend), explorer_(ops, options.run.selection.seed.value_or(0)) {}

  void run() {
    for (double shown = 0; !is_over();) {
      throw_if_interrupted();
      try_case(explorer_.next());
      if (stopwatch_.seconds() < shown + kProgressSeconds) continue;
      shown = stopwatch_.seconds();
      print_progress();
    }
  }

  int conclude() const {
    print_progress();
    for (const auto& cause : causes_.all())
      fmt::print("  {}: {}\n", printable(cause.file), counted(cause.cases, "case"));
    if (!causes_.all().empty()) return kFindings;
    if (valid_passes_ > 0) return kSuccess;
    fmt::print("No valid case was checked. {}\n", printable(last_skip_));
    return kNotRun;
  }

 private:
  bool is_over() const {
    return (options_.cases > 0 && cases_ >= options_.cases) ||
           (options_.findings > 0 && std::ssize(causes_.all()) >= options_.findings) ||
           (options_.minutes && stopwatch_.seconds() >= *options_.minutes * 60);
  }

  void print_progress() const {
    fmt::print("{:.0f} s: {}, {} skipped, {}, {}\n", stopwatch_.seconds(), counted(cases_, "case"), skipped_,
               counted(explorer_.algorithms(), "algorithm"), counted(std::ssize(causes_.all()), "finding"));
    std::fflush(stdout);
  }

  void try_case(const Sketch& sketch) {
    CheckOptions quickly = options_.run.check;
    quickly.explain = quickly.confirm = false;
    const std::vector<Outcome> outcomes = check(*case_of(sketch), backend_, quickly);
    ++cases_;
    bool ran = false;
    for (const Outcome& outcome : outcomes) {
      const Result& result = outcome.result;
      explorer_.reached(result.algorithm);
      ran = ran || result.verdict != Verdict::skip;
      if (result.verdict == Verdict::skip) last_skip_ = "The last skip: " + result.message;
      if (result.verdict == Verdict::pass && sketch.rejection.empty()) ++valid_passes_;
      if (is_finding(result.verdict) && !causes_.explain({sketch, result})) pursue({sketch, result});
    }
    explorer_.ran(ran);
    if (!ran) ++skipped_;
  }

  void pursue(const Failure& found) {
    fmt::print("Case {} gives {} in {}.\n", cases_, name_of(found.result.verdict), found.result.op);
    std::fflush(stdout);
    const Failure failure = confirmed(found, backend_, options_.run.check);
    const Shrunk shrunk = options_.leave_unshrunk ? Shrunk{failure} : shrink(failure, backend_, options_.run.check);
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
  Backend& backend_;
  Explorer explorer_;
  Causes causes_;
  Stopwatch stopwatch_;
  std::int64_t cases_ = 0;
  std::int64_t skipped_ = 0;
  std::int64_t valid_passes_ = 0;
  std::string last_skip_;
};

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
  std::erase_if(ops, [&](const Op* op) { return !backend.offers(op->name); });
  if (ops.empty()) {
    fmt::print("{} offers no op that can draw cases.\n", printable(backend.spec().name));
    return kNotRun;
  }
  Search search(options, backend, ops);
  try {
    search.run();
  } catch (const Interrupted&) {
    search.conclude();
    throw;
  }
  return search.conclude();
}

}  // namespace opdiff
