#include "harness/fuzz/resize.hpp"

namespace opdiff {
namespace {

using Slots = std::vector<Slot>;

// Indices that suited the old sizes may be out of range now, and the op's default ones never are.
std::optional<Invalid> refusal_with_any_indices(Sketch& sketch) {
  std::optional<Invalid> refusal = try_to_settle(sketch);
  if (!refusal) return refusal;
  bool had_indices = false;
  for (SketchInput& input : sketch.inputs) {
    if (sketch.spec_of(input).role != InputSpec::Role::index ||
        (!input.fill && !input.values && !input.stored && input.regions.empty()))
      continue;
    had_indices = true;
    input.fill.reset();
    input.values.reset();
    input.stored.reset();
    input.regions.clear();
  }
  return had_indices ? try_to_settle(sketch) : refusal;
}

// A refusal tends to name both the size that it found and the one that it wanted.
std::optional<Sketch> mend(Sketch sketch, const Slots& fixed) {
  const std::optional<Invalid> refusal = refusal_with_any_indices(sketch);
  if (!refusal) return sketch;
  std::set<std::int64_t> numbers(refusal->numbers.begin(), refusal->numbers.end());
  std::erase_if(numbers, [](std::int64_t number) { return number <= 0 || number >= 1LL << 32; });
  for (const Slot& slot : slots_of(sketch)) {
    if (!slot.is_size() || !numbers.contains(value_of(sketch, slot)) || std::ranges::count(fixed, slot) > 0) continue;
    for (const std::int64_t number : numbers) {
      if (number == value_of(sketch, slot)) continue;
      Sketch other = sketch;
      set_value(other, slot, number);
      if (settle(other)) return other;
    }
  }
  return std::nullopt;
}

// The sets of slots that may have to stay equal to `slot`, the likeliest first.
std::vector<Slots> possible_ties(const Sketch& sketch, const Slot& slot, bool with_sizes) {
  const auto from_end = [&](const Slot& size) { return size.index - sketch.inputs[size.input].rank(); };
  std::vector<Slots> ties(1);
  Slots same_from_front;
  Slots same_from_end;
  Slots sizes;
  Slots all;
  for (const Slot& other : slots_of(sketch)) {
    if (other == slot || value_of(sketch, other) != value_of(sketch, slot) || (other.is_size() && !with_sizes))
      continue;
    ties.push_back({other});
    all.push_back(other);
    if (!other.is_size()) continue;
    sizes.push_back(other);
    if (other.index == slot.index) same_from_front.push_back(other);
    if (slot.is_size() && from_end(other) == from_end(slot)) same_from_end.push_back(other);
  }
  for (const Slots* several : {&same_from_end, &same_from_front, &sizes, &all}) {
    if (several->size() > 1 && *several != ties.back()) ties.push_back(*several);
  }
  return ties;
}

std::optional<Sketch> with_tie(const Sketch& sketch, const Slots& tie, std::int64_t value, std::int64_t first) {
  Sketch tied = sketch;
  for (const Slot& slot : tie) {
    if (slot.is_size()) tied.inputs[slot.input].resize(slot.index, value, first);
    set_value(tied, slot, value);
  }
  if (refusal_with_any_indices(tied)) return std::nullopt;
  if (tie.size() < 2) return tied;
  for (const Slot& slot : tie) {  // Some were equal only by chance.
    Sketch looser = tied;
    set_value(looser, slot, value_of(sketch, slot));
    if (settle(looser)) tied = std::move(looser);
  }
  return tied;
}

// Another size may be a multiple of this one, as channels are of groups.
std::optional<Sketch> with_multiple(const Sketch& changed, const Slot& slot, std::int64_t from, bool mending) {
  const std::int64_t to = value_of(changed, slot);
  for (const Slot& other : slots_of(changed)) {
    const std::int64_t size = value_of(changed, other);
    if (!other.is_size() || other == slot || size == 0 || size % from != 0 || size / from > (1LL << 40) / to) continue;
    Sketch scaled = changed;
    set_value(scaled, other, size / from * to);
    if (!mending && !refusal_with_any_indices(scaled)) return scaled;
    if (auto valid = mending ? mend(scaled, {slot, other}) : std::nullopt) return valid;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Slot> slots_of(const Sketch& sketch) {
  Slots slots;
  for (int input = 0; input < std::ssize(sketch.inputs); ++input) {
    for (int axis = 0; axis < sketch.inputs[input].rank(); ++axis) slots.push_back({input, "", axis});
  }
  for (const auto& [name, attr] : sketch.attrs) {
    if (attr.kind != Attr::Kind::integer) continue;
    for (int index = 0; index < std::ssize(attr.integers); ++index) slots.push_back({-1, name, index});
  }
  return slots;
}

std::int64_t value_of(const Sketch& sketch, const Slot& slot) {
  return slot.is_size() ? sketch.inputs[slot.input].axes[slot.index].size
                        : sketch.attrs.at(slot.attr).integers[slot.index];
}

void set_value(Sketch& sketch, const Slot& slot, std::int64_t value) {
  if (slot.is_size()) return sketch.inputs[slot.input].resize(slot.index, value);
  sketch.attrs.at(slot.attr).integers[slot.index] = value;
}

std::optional<Sketch> mended(Sketch sketch) { return mend(std::move(sketch), {}); }

std::optional<Sketch> resized(const Sketch& sketch, const Slot& slot, std::int64_t value, std::int64_t first) {
  Sketch changed = sketch;
  if (slot.is_size()) changed.inputs[slot.input].resize(slot.index, value, first);
  set_value(changed, slot, value);
  for (const Slots& tie : possible_ties(sketch, slot, slot.is_size() || value > 0)) {
    if (auto valid = with_tie(changed, tie, value, first)) return valid;
  }
  const std::int64_t from = value_of(sketch, slot);
  const bool scales = from > 0 && value > 0;
  if (auto valid = scales ? with_multiple(changed, slot, from, false) : std::nullopt) return valid;
  if (auto valid = mend(changed, {slot})) return valid;
  return scales && !slot.is_size() ? with_multiple(changed, slot, from, true) : std::nullopt;
}

std::optional<Sketch> resized_together(Sketch sketch, std::int64_t from, std::int64_t to) {
  for (const Slot& slot : slots_of(sketch)) {
    if (slot.is_size() && value_of(sketch, slot) == from) set_value(sketch, slot, to);
  }
  return refusal_with_any_indices(sketch) ? std::nullopt : std::optional(sketch);
}

Sketch smallest(Sketch sketch) {
  const Slots slots = slots_of(sketch);
  // From the end, since attrs and later inputs limit how small the first can be.
  for (auto slot = slots.rbegin(); slot != slots.rend(); ++slot) {
    auto smaller = value_of(sketch, *slot) > 1 ? resized(sketch, *slot, 1) : std::nullopt;
    if (smaller && smaller->volume() <= sketch.volume()) sketch = std::move(*smaller);
  }
  return sketch;
}

}  // namespace opdiff
