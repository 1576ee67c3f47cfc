// Edits of sizes that keep a case valid. Which sizes are tied is learnt by asking the op's reference.
#pragma once

#include "harness/fuzz/sketch.hpp"

namespace opdiff {

/// One integer of a case: the size of an input's axis, or an element of an attr.
struct Slot {
  int input = -1;
  std::string attr;
  int index = 0;

  bool is_size() const { return attr.empty(); }
  bool operator==(const Slot&) const = default;
};

/// The sizes come first.
std::vector<Slot> slots_of(const Sketch& sketch);
std::int64_t value_of(const Sketch& sketch, const Slot& slot);
/// Changes nothing else, and does not settle it.
void set_value(Sketch& sketch, const Slot& slot, std::int64_t value);

// Each of these returns settled sketches.

/// The sketch, or if that is no case, one in which a size is what the reference's refusal asks for.
std::optional<Sketch> mended(Sketch sketch);
/// With that slot changed, and as few others as it takes. Given values are kept from index `first` on.
std::optional<Sketch> resized(const Sketch& sketch, const Slot& slot, std::int64_t value, std::int64_t first = 0);
/// With every size of that value changed.
std::optional<Sketch> resized_together(Sketch sketch, std::int64_t from, std::int64_t to);
/// With each size 1 where that is valid, and attrs lowered to let it be.
Sketch smallest(Sketch sketch);
/// The ways to do without that axis, and whatever stands for it in other inputs and in attrs.
std::vector<Sketch> without_axis(const Sketch& sketch, int input, int axis);

}  // namespace opdiff
