#include "harness/fuzz/causes.hpp"

#include "harness/fuzz/cut_graph.hpp"
#include "harness/fuzz/traits.hpp"
#include "harness/user_ops/graph.hpp"

namespace opdiff {

std::string Causes::kind_of(const Failure& failure) {
  const Result& result = failure.result;
  std::string kind = fmt::format("{} {} {}", result.op, symptom_of(result), failure.sketch.rejection);
  if (result.verdict != Verdict::drift) return kind + result.cause;
  // A drift has a cause only once it is explained, which a search cannot afford for each.
  const auto wrong = std::ranges::find_if(result.outputs, [](const auto& output) { return output.bound_used > 1; });
  if (wrong == result.outputs.end()) return kind;
  if (!is_graph(*failure.sketch.op)) return kind + wrong->name;
  return wrong->name.starts_with("grad_") ? kind + "gradient" : kind;  // Each graph has names of its own.
}

bool Causes::explain(const Failure& failure) {
  const int most_of_a_kind = is_graph(*failure.sketch.op) ? 63 : 3;
  const std::string kind = kind_of(failure);
  std::set<std::string> traits;
  for (const Trait& trait : traits_of(failure.sketch)) traits.insert(trait.key);
  for (const std::string& name : operators_of(failure.sketch)) traits.insert(name);
  for (const bool by_kind_alone : {false, pursued_[kind] > most_of_a_kind}) {
    for (Cause& cause : causes_) {
      if (cause.kind != kind || !(by_kind_alone || std::ranges::includes(traits, cause.needed_traits))) continue;
      ++cause.cases;
      return true;
    }
  }
  return pursued_[kind] > most_of_a_kind && !causes_.empty();  // Each shrank to a known cause of another kind.
}

}  // namespace opdiff
