#include "reference/common/groups.hpp"

#include <numeric>

namespace opdiff {

bool SliceBox::cover(std::vector<int> wanted) {
  std::ranges::stable_sort(wanted, std::greater(), [&](int axis) { return shape_[axis]; });
  bool all = true;
  for (const int axis : wanted) {
    if (shape_[axis] < 2 || extent_[axis] > 1) continue;
    if (shape_[axis] > limit_ / size()) {
      all = false;
      continue;
    }
    extent_[axis] = shape_[axis];
    axes_.insert(std::ranges::upper_bound(axes_, axis), axis);
  }
  return all;
}

bool SliceBox::cover_from(int first) {
  std::vector<int> wanted(shape_.rank() - first);
  std::iota(wanted.begin(), wanted.end(), first);
  return cover(wanted);
}

Groups Groups::along(const Dims& shape, int axis) {
  if (shape.rank() == 0) return {};
  return {shape, Dims::filled(shape.rank(), 1).with(axis, shape[axis])};
}

Dims Groups::first(Dims index) const {
  for (int axis = 0; axis < index.rank(); ++axis) {
    if (extent[axis] > 1) index[axis] -= index[axis] % extent[axis];
  }
  return index;
}

SliceBox Groups::slice_box() const {
  std::vector<int> whole;
  std::vector<int> divided;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (extent[axis] > 1) (extent[axis] == shape[axis] ? whole : divided).push_back(axis);
  }
  SliceBox box(shape);
  if (box.cover(whole)) box.cover(divided);
  return box;
}

}  // namespace opdiff
