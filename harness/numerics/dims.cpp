#include "harness/numerics/dims.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace opdiff {

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product))
    throw Invalid(fmt::format("{} * {} overflows the limit of 63 bits", a, b));
  return product;
}

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw Invalid(fmt::format("{} + {} overflows the limit of 63 bits", a, b));
  return sum;
}

std::int64_t element_count(const Dims& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count = checked_product(count, size);
  return count;
}

Dims contiguous_strides(const Dims& shape) {
  Dims strides = shape;
  std::int64_t step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step = checked_product(step, std::max<std::int64_t>(shape[axis], 1));
  }
  return strides;
}

Dims broadcast_shape(const Dims& a, const Dims& b) {
  if (a.rank() < b.rank()) return broadcast_shape(b, a);
  Dims shape = a;
  for (int axis = -1; axis >= -b.rank(); --axis) {
    if (a[axis] == 1) {
      shape[axis] = b[axis];
    } else if (b[axis] != 1 && b[axis] != a[axis]) {
      std::vector<std::int64_t> sizes = a.to_vector();
      sizes.insert(sizes.end(), b.begin(), b.end());
      throw Invalid(fmt::format("the shapes {} and {} do not broadcast", to_string(a), to_string(b)), sizes);
    }
  }
  return shape;
}

std::string to_string(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims.begin(), dims.end(), ", ")); }

}  // namespace opdiff
