// How a 4-bit tensor lies in memory: two elements to a byte along the last axis, the even one in the low nibble, and
// each row starting on a byte. Its shape and strides still count elements. For other dtypes, nothing here changes any.
#pragma once

#include "harness/numerics/dims.hpp"
#include "harness/numerics/encoding.hpp"

namespace opdiff {

/// The shape in the units that memory is filled, guarded and read in, which are `byte_width` wide.
inline Dims stored_shape(DType dtype, Dims shape) {
  if (is_packed(dtype) && shape.rank() > 0) shape[-1] -= shape[-1] / 2;
  return shape;
}

inline Dims stored_strides(DType dtype, Dims strides) {
  if (!is_packed(dtype) || strides.rank() == 0) return strides;
  for (int axis = 0; axis < strides.rank(); ++axis) strides[axis] /= 2;
  strides[-1] = 1;
  return strides;
}

/// Row-major strides, with no gap but the nibble that ends an odd row.
inline Dims dense_strides(DType dtype, Dims shape) {
  if (is_packed(dtype) && shape.rank() > 0) shape[-1] = checked_sum(shape[-1], shape[-1] % 2);
  return contiguous_strides(shape);
}

inline bool suits_packing(DType dtype, const Dims& shape, const Dims& strides) {
  for (int axis = 0; is_packed(dtype) && element_count(shape) > 0 && axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && (axis == shape.rank() - 1 ? strides[axis] != 1 : strides[axis] % 2 != 0)) return false;
  }
  return true;
}

/// Where the element at a row-major position lies under dense_strides.
inline std::int64_t dense_offset(DType dtype, const Dims& shape, std::int64_t position) {
  return is_packed(dtype) && shape.rank() > 0 && shape[-1] % 2 != 0 ? position + position / shape[-1] : position;
}

/// The bits of the element at an offset.
inline std::uint64_t load_element(const void* data, DType dtype, std::int64_t offset) {
  if (!is_packed(dtype)) return load_bits(data, byte_width(dtype), offset);
  return load_bits(data, 1, offset / 2) >> (offset % 2 * 4) & 15U;
}

inline void store_element(void* data, DType dtype, std::int64_t offset, std::uint64_t bits) {
  if (!is_packed(dtype)) return store_bits(data, byte_width(dtype), offset, bits);
  const std::int64_t shift = offset % 2 * 4;
  store_bits(data, 1, offset / 2, (load_bits(data, 1, offset / 2) & (0xF0U >> shift)) | bits << shift);
}

}  // namespace opdiff
