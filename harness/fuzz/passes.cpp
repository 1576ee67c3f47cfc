#include "harness/fuzz/passes.hpp"

#include "harness/fuzz/cut_graph.hpp"
#include "harness/fuzz/resize.hpp"
#include "harness/fuzz/traits.hpp"

namespace opdiff {
namespace {

// More values than this, written out, are harder to read than the larger case with a fill.
constexpr double kMostGivenValues = 512;

void drop_traits(Gate& gate) {
  for (std::size_t index = 0;;) {
    const std::vector<Trait> traits = traits_of(gate.best());
    if (index >= traits.size()) return;
    if (!gate.offer(without_trait(gate.best(), traits[index]))) ++index;
  }
}

void drop_axes(Gate& gate) {
  for (int input = 0; input < std::ssize(gate.best().inputs); ++input) {
    // From the end, so that the batch and channel axes keep their meaning, and a layout its name.
    for (int axis = gate.best().inputs[input].rank(); axis-- > 0;) {
      for (const Sketch& way : without_axis(gate.best(), input, axis)) {
        if (gate.offer(way)) break;
      }
    }
  }
}

// In rising order. A bug seldom holds for all sizes above some limit, so plain bisection would pass over the edges of
// tiles, where most begin.
std::set<std::int64_t> lower_values(std::int64_t value, bool is_size) {
  std::set<std::int64_t> values;
  if (!is_size && value != 0) values.insert(0);
  if (value < -1) values.insert({-1, value + 1});
  for (std::int64_t tile = 1; tile < value && tile < std::int64_t{1} << 61; tile *= 2) values.insert({tile, tile + 1});
  for (std::int64_t step = value / 2; step > 0; step /= 2) values.insert(value - step);
  for (const std::int64_t part : {3, 5}) {  // For a size that must stay a multiple of another.
    if (value > part) values.insert({value / part, value - part});
  }
  values.erase(value);
  return values;
}

void sizes_to_one(Gate& gate) {
  for (const Slot& slot : slots_of(gate.best())) {
    if (slot.is_size() && value_of(gate.best(), slot) > 1) gate.offer(resized(gate.best(), slot, 1));
  }
}

void lower_slots(Gate& gate) {
  for (const Slot& slot : slots_of(gate.best())) {
    const auto takes = [&](std::int64_t value) {
      if (gate.is_spent()) return false;
      if (gate.offer(resized(gate.best(), slot, value))) return true;
      return slot.is_size() && value <= 2 &&
             gate.offer(resized_together(gate.best(), value_of(gate.best(), slot), value));
    };
    for (bool lowered = true; lowered;) {
      lowered = std::ranges::any_of(lower_values(value_of(gate.best(), slot), slot.is_size()), takes);
    }
  }
}

// A larger attr can call for a smaller input, as a stride does for the columns that are folded into an image.
void raise_attrs(Gate& gate) {
  for (const Slot& slot : slots_of(gate.best())) {
    if (slot.is_size()) continue;
    for (const std::int64_t value : {16, 4, 2}) {
      Sketch raised = gate.best();
      set_value(raised, slot, value);
      const std::optional<Sketch> valid = mended(raised);
      if (valid && !gate.offer(valid)) gate.offer(smallest(*valid));
    }
  }
}

template <class Edit>
void offer_edit(Gate& gate, Edit edit) {
  Sketch sketch = gate.best();
  edit(sketch);
  if (settle(sketch)) gate.offer(sketch);
}

void tidy_layouts(Gate& gate) {
  for (int index = 0; index < gate.best().operand_count(); ++index) {
    for (const Layout layout : {Layout::channels_last, Layout::transposed}) {
      offer_edit(gate, [&](Sketch& sketch) { sketch.operand(index).arrange(layout); });
    }
    offer_edit(gate, [&](Sketch& sketch) { sketch.operand(index).offset = 1; });
    for (int axis = 0; axis < gate.best().operand(index).rank(); ++axis) {
      offer_edit(gate, [&](Sketch& sketch) { sketch.operand(index).axes[axis].broadcast = false; });
      for (const int gap : {0, 1})
        offer_edit(gate, [&](Sketch& sketch) { sketch.operand(index).axes[axis].gap = gap; });
    }
  }
}

// An order of the axes needs two of them to be long, and a gap only one.
void trade_order_for_gap(Gate& gate) {
  for (const Slot& slot : slots_of(gate.best())) {
    const auto smaller =
        slot.is_size() && value_of(gate.best(), slot) > 1 ? resized(gate.best(), slot, 1) : std::nullopt;
    for (int index = 0; smaller && index < smaller->operand_count(); ++index) {
      if (gate.best().operand(index).named_layout() == Layout::contiguous) continue;
      for (int axis = 0; axis < smaller->operand(index).rank(); ++axis) {
        Sketch traded = *smaller;
        traded.operand(index).arrange(Layout::contiguous);
        traded.operand(index).axes[axis].gap = 1;
        if (traded.operand(index).axes[axis].size > 1 && settle(traded) && gate.offer(traded)) return;
      }
    }
  }
}

void tidy_fills(Gate& gate) {
  for (int index = 0; index < gate.best().operand_count(); ++index) {
    offer_edit(gate, [&](Sketch& sketch) {
      if (auto& fill = sketch.operand(index).fill) fill->rate = 0.5;
    });
  }
  offer_edit(gate, [](Sketch& sketch) { sketch.seed = 0; });
}

Sketch with_given_values(Sketch sketch) {
  const auto test = case_of(sketch);
  for (SketchInput& input : sketch.inputs) {
    if (!is_float(input.dtype)) continue;
    const Operand& operand = *test->problem.find_operand(input.name);
    auto values = std::make_shared<std::vector<double>>();
    for (std::int64_t at = 0; at < element_count(operand.shape); ++at) values->push_back(operand.value_at(at));
    input.values = std::move(values);
    input.fill.reset();
    input.regions.clear();
  }
  return sketch;
}

// A fill gives a new shape new values. Where one value is the trigger, cutting the tensor down to it does better.
void crop_values(Gate& gate) {
  const auto is_listed = [](const SketchInput& input) { return input.values || !is_float(input.dtype); };
  const bool gains_values = !std::ranges::all_of(gate.best().inputs, is_listed);
  if (gate.verdict() != Verdict::drift || (gains_values && gate.best().volume() > kMostGivenValues)) return;
  for (const Slot& slot : slots_of(gate.best())) {
    for (bool cropped = slot.is_size(); cropped && value_of(gate.best(), slot) > 1;) {
      const Sketch given = with_given_values(gate.best());
      const std::int64_t size = value_of(given, slot);
      const auto takes = [&](std::int64_t kept) {
        return gate.offer(resized(given, slot, kept)) || gate.offer(resized(given, slot, kept, size - kept));
      };
      cropped = takes((size + 1) / 2) || takes(size - 1);
    }
  }
}

void round_values(Gate& gate) {
  for (int index = 0; index < gate.best().operand_count(); ++index) {
    if (!gate.best().operand(index).values) continue;
    offer_edit(gate, [&](Sketch& sketch) {
      auto values = std::make_shared<std::vector<double>>(*sketch.operand(index).values);
      for (double& value : *values) value = std::round(value);
      sketch.operand(index).values = std::move(values);
    });
  }
}

}  // namespace

void run_passes(Gate& gate) {
  cut_graph(gate);
  gate.offer(smallest(gate.best()));
  for (std::int64_t before = -1; before != gate.steps() && !gate.is_spent();) {
    before = gate.steps();
    for (const auto pass : {drop_traits, tidy_fills, sizes_to_one, drop_axes, lower_slots, tidy_layouts}) pass(gate);
    if (before != gate.steps()) continue;
    cut_graph(gate);
    raise_attrs(gate);
    trade_order_for_gap(gate);
    crop_values(gate);
    round_values(gate);
  }
}

}  // namespace opdiff
