#include "harness/fuzz/mutate.hpp"

#include "harness/fuzz/random_region.hpp"
#include "harness/fuzz/resize.hpp"
#include "harness/fuzz/traits.hpp"

namespace opdiff {
namespace {

// A search gains more from many small cases than from a few large ones.
constexpr double kMostWork = 1 << 19;
constexpr double kMostWideWork = 1 << 25;

template <class Items>
auto& one_of(Items& items, Draw& draw) {
  return items[draw.between(0, std::ssize(items) - 1)];
}

SketchInput& any_operand(Sketch& sketch, Draw& draw) {
  return sketch.operand(static_cast<int>(draw.between(0, sketch.operand_count() - 1)));
}

void boundary_size(Sketch& sketch, Draw& draw) {
  const std::vector<Slot> slots = slots_of(sketch);
  if (slots.empty()) return;
  const Slot& slot = one_of(slots, draw);
  std::int64_t value = draw.pick({0, 1, 1, 1, 2, 3});
  if (slot.is_size() && draw.chance(0.6)) {
    const std::int64_t tile = draw.pick({4, 8, 8, 16, 16, 32, 32, 64, 128, 256, 1024});
    value = tile + draw.between(-1, 1);
  }
  sketch = resized(sketch, slot, value).value_or(sketch);
}

// Libraries keep fast paths for what models use: square images, 1x1 kernels, one stride on every axis.
void equal_sizes(Sketch& sketch, Draw& draw) {
  const std::vector<Slot> slots = slots_of(sketch);
  if (slots.empty()) return;
  const Slot& first = one_of(slots, draw);
  const std::int64_t value = first.is_size() ? draw.pick({1, 1, 1, 3, 8, 16, 32}) : draw.pick({0, 1, 2, 2});
  for (const Slot& slot : slots) {
    if (slot.input != first.input || slot.attr != first.attr || (slot.is_size() && slot.index < first.index)) continue;
    sketch = resized(sketch, slot, value).value_or(sketch);
  }
  if (first.is_size() || draw.chance(0.5)) return;
  Attr& attr = sketch.attrs.at(first.attr);  // As users write it: one value for all axes.
  attr.integers.resize(1);
  attr.is_list = attr.is_list && draw.chance(0.5);
}

// The same goes for plain arguments, which a draw seldom has all at once.
void plainer(Sketch& sketch, Draw& draw) {
  for (std::size_t index = traits_of(sketch).size(); index-- > 0;) {
    const std::vector<Trait> traits = traits_of(sketch);
    if (index >= traits.size() || traits[index].key.starts_with("gradient") || draw.chance(0.35)) continue;
    sketch = without_trait(sketch, traits[index]).value_or(sketch);
  }
}

void shared_layout(Sketch& sketch, Draw& draw) {
  const Layout layout = draw.pick({Layout::channels_last, Layout::channels_last, Layout::transposed});
  for (int index = 0; index < sketch.operand_count(); ++index) {
    if (draw.chance(0.2)) continue;
    sketch.operand(index) = sketch.operand(index).packed();
    sketch.operand(index).arrange(layout);
  }
}

void odd_view(Sketch& sketch, Draw& draw) {
  SketchInput& input = any_operand(sketch, draw);
  if (input.axes.empty() || draw.chance(0.3)) {
    input.offset = draw.between(1, 3);
  } else if (auto& axis = one_of(input.axes, draw); draw.chance(0.3)) {
    axis.broadcast = true;
  } else {
    axis.gap = draw.between(axis.size > 1 ? 1 : -8, 8);
  }
}

void extreme_values(Sketch& sketch, Draw& draw) {
  SketchInput& input = any_operand(sketch, draw);
  if (!is_float(input.dtype) || input.fill) return;  // The op's own draw may have chosen it, to stay in its domain.
  input.fill = draw.pick({Fill::special(), Fill{Fill::Kind::special, 0, 1, 0.5}, Fill::normal(0, 100),
                          Fill::normal(1000, 1), Fill::uniform(0, 1), Fill::integers(0, 1)});
}

void structured_values(Sketch& sketch, Draw& draw) {
  SketchInput& input = any_operand(sketch, draw);
  if (input.axes.empty() || input.values || input.regions.size() > 2) return;
  if (is_float(input.dtype) && input.fill) return;  // As above.
  const auto test = case_of(sketch);
  const Operand& operand = *test->problem.find_operand(input.name);
  if (!operand.fill) return;  // The op has given it values, which no region changes.
  if (operand.fill->kind == Fill::Kind::integers && operand.dtype != DType::boolean && draw.chance(0.3)) {
    input.fill = Fill{Fill::Kind::permutation, operand.fill->first, operand.fill->second};
  } else {
    input.regions.push_back(random_region(operand, false, draw));
  }
}

void break_contract(Sketch& sketch, Draw& draw) {
  const std::vector<Slot> slots = slots_of(sketch);
  if (slots.empty()) return;
  const Slot& slot = one_of(slots, draw);
  const std::int64_t value = value_of(sketch, slot);
  if (slot.is_size() && draw.chance(0.1)) return sketch.inputs[slot.input].drop_axis(slot.index);
  set_value(sketch, slot,
            slot.is_size() ? draw.pick<std::int64_t>({value + 1, std::max<std::int64_t>(value - 1, 1)})
                           : draw.pick<std::int64_t>({0, -1, value + 1, value + 9}));
}

}  // namespace

Sketch mutated(const Sketch& sketch, Draw& draw) {
  Sketch next = sketch;
  draw.pick({boundary_size, boundary_size, boundary_size, equal_sizes, equal_sizes, plainer, plainer, shared_layout,
             odd_view, extreme_values, structured_values, structured_values})(next, draw);
  return settle(next) && next.work <= kMostWork ? next : sketch;
}

std::optional<Sketch> widened(const Sketch& sketch, const Slot& size, Draw& draw) {
  std::optional<Sketch> wide = resized(smallest(sketch), size, draw.pick({65'536, 65'537}));
  if (wide && wide->work > kMostWideWork) wide.reset();
  return wide;
}

Sketch invalidated(const Sketch& sketch, Draw& draw) {
  constexpr int kTries = 4;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    Sketch next = sketch;
    for (SketchInput& input : next.inputs) input.wants_grad = false;
    break_contract(next, draw);
    const std::optional<Invalid> refusal = try_to_settle(next);
    if (!refusal) continue;
    next.rejection = without_numbers(refusal->what());
    // It settles only if the op refuses it, and not the reader of case files.
    if (settle(next)) return next;
  }
  return sketch;
}

}  // namespace opdiff
