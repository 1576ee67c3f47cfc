#include "ops/common/strides.hpp"

#include <utility>

namespace opdiff::common {

Sizes contiguous(const Sizes& shape) {
  Sizes strides(shape.size());
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = step;
    step *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

Sizes channels_last(const Sizes& shape) {
  Sizes in_memory = shape;
  std::rotate(in_memory.begin() + 1, in_memory.begin() + 2, in_memory.end());
  Sizes strides = contiguous(in_memory);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

Sizes transposed(const Sizes& shape) {
  Sizes in_memory = shape;
  std::swap(in_memory.end()[-1], in_memory.end()[-2]);
  Sizes strides = contiguous(in_memory);
  std::swap(strides.end()[-1], strides.end()[-2]);
  return strides;
}

bool same_layout(const Sizes& shape, const Sizes& strides, const Sizes& other) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other[axis]) return false;
  }
  return true;
}

}  // namespace opdiff::common
