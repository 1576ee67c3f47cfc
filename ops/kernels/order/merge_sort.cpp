#include "ops/kernels/order/merge_sort.hpp"

namespace opdiff::kernels {
namespace {

// The entries that one step writes.
constexpr Index kStretch = 16;

// A step gets its line's offset, and its stretch's place in the line.
struct SortStretch {
  SortEntry* entries;
  Index length, kept;

  OPDIFF_HD void operator()(const Offsets<2>& at) const {
    SortEntry* stretch = entries + at[0] + at[1];
    const Index count = lesser(kStretch, length - at[1]);
    for (Index next = 1; next < count; ++next) {
      if (next < kept || stretch[next] < stretch[kept - 1])
        insert_sorted(stretch, lesser(next, kept - 1), stretch[next]);
    }
  }
};

// Merges neighbouring runs of `width`, of which only the first `kept` entries count. A step gets its line's offset,
// its pair's place in the line, and its stretch's place in the merged run.
struct MergeStretch {
  const SortEntry* from;
  SortEntry* to;
  Index length, width, kept;

  OPDIFF_HD void operator()(const Offsets<3>& at) const {
    const SortEntry* left = from + at[0] + at[1];
    const SortEntry* right = left + width;
    const Index lefts = lesser(lesser(width, kept), length - at[1]);
    const Index rights = greater(lesser(lesser(width, kept), length - at[1] - width), 0);
    const Index end = lesser(at[2] + kStretch, lesser(lefts + rights, kept));
    if (at[2] >= end) return;

    // How many of the entries before this stretch come from the left.
    Index taken = greater(at[2] - rights, 0);
    for (Index most = lesser(at[2], lefts); taken < most;) {
      const Index middle = (taken + most) / 2;
      if (left[middle] < right[at[2] - 1 - middle]) {
        taken = middle + 1;
      } else {
        most = middle;
      }
    }
    for (Index place = at[2]; place < end; ++place) {
      const Index other = place - taken;
      const bool from_left = other >= rights || (taken < lefts && left[taken] < right[other]);
      to[at[0] + at[1] + place] = from_left ? left[taken] : right[other];
      taken += from_left ? 1 : 0;
    }
  }
};

}  // namespace

void merge_sort(const Context& context, SortBuffers& buffers, Index length, Index kept) {
  const Work work{8 * kStretch};
  for_each(
      context,
      walk({buffers.lines, ceil_div(length, kStretch)}, {coordinate(2, 0, buffers.pitch), coordinate(2, 1, kStretch)}),
      SortStretch{buffers.entries, length, kept}, work);
  for (Index width = kStretch; width < length; width *= 2) {
    const Sizes shape{buffers.lines, ceil_div(length, 2 * width), ceil_div(lesser(2 * width, kept), kStretch)};
    for_each(context,
             walk(shape, {coordinate(3, 0, buffers.pitch), coordinate(3, 1, 2 * width), coordinate(3, 2, kStretch)}),
             MergeStretch{buffers.entries, buffers.spare, length, width, kept}, work);
    std::swap(buffers.entries, buffers.spare);
  }
}

}  // namespace opdiff::kernels
