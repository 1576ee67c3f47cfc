// A parallel merge sort of many lines at once, which may keep only the first few of each.
//
// Both backends run it, where a library's sort would leave the GPU's path untested without a GPU.
#pragma once

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

struct alignas(16) SortEntry {
  std::uint64_t key;
  Index index;  ///< It breaks ties, so the sort is stable.

  OPDIFF_HD bool operator<(const SortEntry& other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
};

/// Puts an entry among the `count` that are in order before `sorted[count]`, which it overwrites.
OPDIFF_HD void insert_sorted(SortEntry* sorted, Index count, const SortEntry entry) {
  for (; count > 0 && entry < sorted[count - 1]; --count) sorted[count] = sorted[count - 1];
  sorted[count] = entry;
}

/// Two buffers of `lines` lines, `pitch` entries apart.
struct SortBuffers {
  SortEntry* entries;
  SortEntry* spare;
  Index lines, pitch;
};

/// Leaves the `kept` least of each line's `length` entries at its front, in order. It may swap the two buffers.
void merge_sort(const Context& context, SortBuffers& buffers, Index length, Index kept);

}  // namespace opdiff::kernels
