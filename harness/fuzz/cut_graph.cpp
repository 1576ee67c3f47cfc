#include "harness/fuzz/cut_graph.hpp"

#include "harness/user_ops/graph.hpp"

namespace opdiff {
namespace {

SketchInput computed_input(Array array, bool backward) {
  SketchInput input{.name = array.name, .dtype = array.dtype};
  input.set_layout(array.shape, contiguous_strides(array.shape));
  input.wants_grad = backward && is_float(array.dtype);
  if (std::ssize(array.values) <= kMostListedValues) {
    input.values = std::make_shared<std::vector<double>>(std::move(array.values));
  }
  return input;
}

bool offer_graph(Gate& gate, const GraphEdit& edit) {
  if (gate.is_spent()) return false;
  std::optional<EditedGraph> edited = edited_graph(*case_of(gate.best()), edit);
  if (!edited) return false;
  const Sketch& whole = gate.best();
  Sketch sketch = whole;
  sketch.attrs.at(kGraphNodes) = edited->nodes;
  sketch.inputs.clear();
  for (Array& array : edited->inputs) {
    const auto kept = std::ranges::find(whole.inputs, array.name, &SketchInput::name);
    sketch.inputs.push_back(kept != whole.inputs.end() ? *kept : computed_input(std::move(array), whole.backward()));
  }
  return settle(sketch) && gate.offer(sketch);
}

}  // namespace

std::vector<std::string> operators_of(const Sketch& sketch) {
  return is_graph(*sketch.op) ? operators_of(sketch.attrs.at(kGraphNodes)) : std::vector<std::string>();
}

void cut_graph(Gate& gate) {
  const auto nodes = [&] { return std::ssize(operators_of(gate.best())); };
  for (std::int64_t before = 0; before != nodes();) {
    before = nodes();
    // From the end, where the nodes that only pass an error on are.
    for (std::int64_t count = before / 2; count > 0; count /= 2) {
      for (std::int64_t end = nodes(); end > 0; end = std::min(end - count, nodes())) {
        offer_graph(gate, {"cut", std::max<std::int64_t>(end - count, 0), end});
      }
    }
    for (const char* kind : {"hide", "bypass"}) {
      for (std::int64_t end = nodes(); end > 0; end = std::min(end - 1, nodes()))
        offer_graph(gate, {kind, end - 1, end});
    }
  }
}

}  // namespace opdiff
