#include "harness/fuzz/shrink.hpp"

#include "harness/fuzz/cut_graph.hpp"
#include "harness/fuzz/passes.hpp"
#include "harness/fuzz/resize.hpp"
#include "harness/fuzz/traits.hpp"

namespace opdiff {
namespace {

constexpr std::int64_t kRunsToShrink = 400;
constexpr std::int64_t kRunsInAll = 490;

std::string slot_name(const Sketch& sketch, const Slot& slot) {
  if (slot.is_size()) return fmt::format("axis {} of {}", slot.index, sketch.inputs[slot.input].name);
  return sketch.attrs.at(slot.attr).is_list ? fmt::format("{}[{}]", slot.attr, slot.index) : slot.attr;
}

class Conditions {
 public:
  Conditions(Gate& gate, Shrunk& shrunk) : gate_(gate), sketch_(gate.best()), shrunk_(shrunk) {}

  void find() {
    for (const Trait& trait : traits_of(sketch_)) {
      if (!passes(without_trait(sketch_, trait))) continue;
      shrunk_.conditions.push_back(trait.text);
      shrunk_.needed_traits.insert(trait.key);
    }
    for (const Slot& slot : slots_of(sketch_)) {
      if (slot.is_size() || !(sketch_.is_default(slot.attr) || shrunk_.needed_traits.contains("attr " + slot.attr))) {
        find_limits(slot);
      }
    }
  }

 private:
  // Tied sizes lead to the same case, which then speaks only for the first of them.
  bool passes(const std::optional<Sketch>& other) {
    return other && told_.insert(case_of(*other)->hash()).second && gate_.trial(*other) == Gate::Trial::passes;
  }

  void find_limits(const Slot& slot) {
    constexpr std::int64_t kWidestVector = 16;
    const std::int64_t value = value_of(sketch_, slot);
    std::string others;
    if (value > 1 && passes(resized(sketch_, slot, value - 1))) others = std::to_string(value - 1);
    for (std::int64_t tile = 2; slot.is_size() && value > 0 && tile <= kWidestVector; tile *= 2) {
      if (tile <= value || !passes(resized(sketch_, slot, tile))) continue;
      others += fmt::format("{}{}", others.empty() ? "" : " or ", tile);
      break;
    }
    if (others.empty()) return;
    shrunk_.conditions.push_back(fmt::format("{} at {} (not {})", slot_name(sketch_, slot), value, others));
  }

  Gate& gate_;
  const Sketch& sketch_;
  Shrunk& shrunk_;
  std::set<std::string> told_;
};

bool fails_afresh(Failure& failure, Backend& backend, const CheckOptions& options) {
  backend.discard_worker();
  Result result = rerun(failure, failure.sketch, backend, options);
  if (symptom_of(result) != symptom_of(failure.result)) return false;
  failure.result = std::move(result);
  return true;
}

}  // namespace

std::string Shrunk::what_matters() const {
  if (runs == 0) return "It was not shrunk.";
  if (conditions.empty()) return cut_short ? "It may shrink further." : "No neighbouring case that was tried passes.";
  std::string text = "Fails only with " + conditions[0];
  for (std::size_t i = 1; i < conditions.size(); ++i)
    text += (i + 1 < conditions.size() ? ", " : " and ") + conditions[i];
  return text + ".";
}

Failure confirmed(Failure failure, Backend& backend, const CheckOptions& options) {
  for (const bool after_twin : {false, true}) {
    failure.after_twin = after_twin;
    if (fails_afresh(failure, backend, options)) return failure;
  }
  Result& result = failure.result;
  result.message = fmt::format("it gave {}, but not again in a fresh worker{}{}", name_of(result.verdict),
                               result.message.empty() ? "" : ": ", result.message);
  result.verdict = Verdict::flaky;
  failure.after_twin = false;
  return failure;
}

Shrunk shrink(const Failure& failure, Backend& backend, const CheckOptions& options, std::optional<double> minutes) {
  if (failure.result.verdict == Verdict::flaky) return {failure};
  Gate gate(failure, backend, options);
  gate.limit_runs(kRunsToShrink);
  gate.limit_minutes(minutes);
  run_passes(gate);
  Shrunk shrunk{.failure = failure, .cut_short = gate.is_spent()};
  shrunk.failure.sketch = gate.best();
  gate.limit_runs(kRunsInAll);
  if (failure.after_twin) shrunk.conditions.emplace_back("an earlier call with other values");
  const std::vector<std::string> operators = operators_of(gate.best());
  if (operators.size() > 1 && !shrunk.cut_short) {
    shrunk.conditions.push_back(fmt::format("its {} nodes together", operators.size()));
  }
  Conditions(gate, shrunk).find();
  if (!operators.empty()) {  // Its inputs' names, and so most traits, mean nothing in another graph.
    std::erase_if(shrunk.needed_traits, [](const std::string& key) { return key != "dtype"; });
    shrunk.needed_traits.insert(operators.begin(), operators.end());
  }
  shrunk.runs = gate.runs() + 1;
  // The steps shared a worker, whose state may have been what made them fail.
  return fails_afresh(shrunk.failure, backend, options) ? shrunk : Shrunk{failure};
}

}  // namespace opdiff
