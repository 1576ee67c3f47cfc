#include "harness/fuzz/gate.hpp"

#include "harness/fuzz/cut_graph.hpp"
#include "harness/fuzz/resize.hpp"
#include "harness/fuzz/traits.hpp"
#include "harness/system/interrupt.hpp"

namespace opdiff {
namespace {

double magnitude(std::int64_t value) { return std::abs(static_cast<double>(value)); }

// The lower is the simpler, by the first entry that differs. Every step lowers it, so shrinking ends.
std::array<double, 5> complexity(const Sketch& sketch) {
  double axes = 0;
  double details = sketch.seed != 0 ? 1 : 0;
  for (const SketchInput& input : sketch.inputs) axes += input.rank();
  for (const Slot& slot : slots_of(sketch)) details += magnitude(value_of(sketch, slot));
  for (int index = 0; index < sketch.operand_count(); ++index) {
    const SketchInput& input = sketch.operand(index);
    details += magnitude(input.offset) + (input.packed().named_layout() ? 0 : 1);
    for (const auto& axis : input.axes) details += magnitude(axis.gap) + (axis.broadcast ? 1 : 0);
    // Special values that are dense survive a smaller shape.
    if (input.fill && input.fill->kind == Fill::Kind::special) details += 1 - input.fill->rate;
    if (!input.values) continue;
    for (const double value : *input.values) details += (value != 0 ? 1 : 0) + (value != std::round(value) ? 1 : 0);
  }
  // A graph's text is shorter for an output less.
  for (const auto& [name, attr] : sketch.attrs) details += attr.is_list ? static_cast<double>(attr.text.size()) : 0;
  return {static_cast<double>(operators_of(sketch).size()), sketch.volume(), axes,
          static_cast<double>(traits_of(sketch).size()), details};
}

}  // namespace

std::string symptom_of(const Result& result) {
  constexpr std::size_t kLetters = 90;  // Libraries go on to print the arguments.
  const std::string words = result.verdict == Verdict::error ? without_numbers(result.message) : "";
  return std::string(name_of(result.verdict)) + words.substr(0, kLetters);
}

Sketch twin_of(Sketch sketch) {
  sketch.seed ^= 1;
  // Other values can put an index in or out of range.
  if (!settle(sketch)) sketch.seed ^= 1;
  return sketch;
}

Result rerun(const Failure& failure, const Sketch& sketch, Backend& backend, CheckOptions options) {
  throw_if_interrupted();
  options.variant = failure.result.variant;
  options.confirm = false;
  if (failure.after_twin) check(*case_of(twin_of(sketch)), backend, options);
  std::vector<Outcome> outcomes = check(*case_of(sketch), backend, options);
  const auto rank = [&](const Outcome& outcome) {
    if (symptom_of(outcome.result) == symptom_of(failure.result)) return 3;
    return is_finding(outcome.result.verdict) ? 2 : static_cast<int>(outcome.result.verdict == Verdict::pass);
  };
  return std::move(std::ranges::max_element(outcomes, {}, rank)->result);
}

Gate::Gate(Failure failure, Backend& backend, CheckOptions options)
    : failure_(std::move(failure)), backend_(backend), options_(std::move(options)) {
  options_.explain = false;
}

bool Gate::offer(const std::optional<Sketch>& proposal) {
  if (!proposal || complexity(*proposal) >= complexity(best()) || trial(*proposal) != Trial::same_failure) return false;
  failure_.sketch = *proposal;
  ++steps_;
  return true;
}

Gate::Trial Gate::trial(const Sketch& sketch) {
  const std::string hash = case_of(sketch)->hash();
  if (trials_.contains(hash)) return trials_.at(hash);
  if (is_spent()) return Trial::other;
  runs_ += failure_.after_twin ? 2 : 1;
  const Result result = rerun(failure_, sketch, backend_, options_);
  if (symptom_of(result) == symptom_of(failure_.result)) return trials_[hash] = Trial::same_failure;
  return trials_[hash] = result.verdict == Verdict::pass ? Trial::passes : Trial::other;
}

}  // namespace opdiff
