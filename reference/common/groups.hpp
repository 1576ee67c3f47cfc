// For ops that take a statistic of a group of elements, and then map each element with it: softmax and the norms.
#pragma once

#include "harness/definition/op.hpp"
#include "reference/common/groups_screen.hpp"

namespace opdiff {

/// What one element of a group costs, in terms of a plain sum: it is read in several passes.
inline constexpr double kGroupElementCost = 4;

/// Slices that keep a Sum for each of their elements have at most this many, to bound the runner's memory.
inline constexpr std::int64_t kMostSums = 1 << 18;

/// Visits, in row-major order, the indices from `first` up to, but without, `first + extent`.
template <class Visit>
void for_each_in_box(const Dims& first, const Dims& extent, Visit visit) {
  for (Dims index : Indices(extent)) {
    for (int axis = 0; axis < index.rank(); ++axis) index[axis] += first[axis];
    visit(index);
  }
}

/// The axes that a slice covers, chosen so that it stays small whichever axis is huge.
class SliceBox {
 public:
  explicit SliceBox(const Dims& shape, std::int64_t limit = kLargestSlice)
      : shape_(shape), extent_(Dims::filled(shape.rank(), 1)), limit_(limit) {}

  /// Covers as many of these axes as fit, the longest first. Returns whether all did.
  bool cover(std::vector<int> wanted);
  /// The same for every axis from `first` on.
  bool cover_from(int first);

  const std::vector<int>& axes() const { return axes_; }
  const Dims& extent() const { return extent_; }
  std::int64_t size() const { return element_count(extent_); }

 private:
  Dims shape_;
  Dims extent_;
  std::int64_t limit_;
  std::vector<int> axes_;
};

/// A shape tiled by boxes of one extent: rows, channels, or runs of channels.
struct Groups {
  Dims shape;
  Dims extent;

  /// The lines along one axis. A scalar is one line of one element.
  static Groups along(const Dims& shape, int axis);

  std::int64_t size() const { return element_count(extent); }
  double cost() const { return kGroupElementCost * size(); }
  /// The first index of the group that `index` is in.
  Dims first(Dims index) const;
  /// A group, or several whole ones, or as much of one as fits.
  SliceBox slice_box() const;

  /// How many of a group's elements follow each other in row-major order.
  std::int64_t contiguous_length() const { return element_count(extent.from(unbroken_from(extent, shape))); }

  /// `first` is a Dims or a VectorStart.
  template <class First, class Visit>
  void for_each(const First& first, Visit visit) const {
    for_each_in_box(first, extent, visit);
  }

  /// Puts `formula(index, summarize(first index of its group))` for each element of a box.
  template <class Summarize, class Formula>
  void put(const Dims& start, const Dims& box, Slice& slice, Summarize summarize, Formula formula) const {
    Dims tiles = box;
    Dims part = box;
    for (int axis = 0; axis < box.rank(); ++axis) {
      part[axis] = std::min(box[axis], extent[axis]);
      tiles[axis] = box[axis] / part[axis];
    }
    for (Dims corner : Indices(tiles)) {
      for (int axis = 0; axis < box.rank(); ++axis) corner[axis] = start[axis] + corner[axis] * part[axis];
      const auto summary = summarize(first(corner));
      for_each_in_box(corner, part, [&](const Dims& index) { slice.put(index, formula(index, summary)); });
    }
  }

  /// The output of those elements. `summarize` takes a Dims or a VectorStart, and `formula` a Dims or an IndexVector.
  template <class Summarize, class Formula>
  Slicing map(Summarize summarize, Formula formula) const {
    const SliceBox box = slice_box();
    return by_slice(box.axes(), std::max(cost(), kGroupElementCost * box.size()) + kGroupElementCost * box.size(),
                    [=, groups = *this](const Dims& start, Slice& slice) {
                      groups.put(start, box.extent(), slice, summarize, formula);
                    })
        .screened_by([=, groups = *this] { return screen_of_groups(groups, summarize, formula); });
  }
};

}  // namespace opdiff
