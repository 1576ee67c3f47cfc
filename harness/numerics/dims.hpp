// A short list of 64-bit integers: a shape, its strides, or an index into it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "harness/system/invalid.hpp"

namespace opdiff {

inline constexpr int kMaxRank = 8;

class Dims {
 public:
  using value_type = std::int64_t;

  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }
  explicit Dims(const std::vector<std::int64_t>& values) {
    for (const std::int64_t value : values) push_back(value);
  }
  static Dims filled(int rank, std::int64_t value) {
    Dims dims;
    for (int axis = 0; axis < rank; ++axis) dims.push_back(value);
    return dims;
  }

  int rank() const { return rank_; }
  /// A negative axis counts from the end.
  std::int64_t& operator[](int axis) { return values_[axis < 0 ? axis + rank_ : axis]; }
  std::int64_t operator[](int axis) const { return values_[axis < 0 ? axis + rank_ : axis]; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + rank_; }
  std::vector<std::int64_t> to_vector() const { return {begin(), end()}; }

  void push_back(std::int64_t value) {
    if (rank_ == kMaxRank) throw Invalid("the rank is past the limit of 8");
    values_[rank_++] = value;
  }

  /// The axes from `first` up to, but without, `last`.
  Dims part(int first, int last) const {
    Dims dims;
    for (int axis = first; axis < last; ++axis) dims.values_[dims.rank_++] = values_[axis];
    return dims;
  }
  Dims from(int first) const { return part(first, rank_); }
  Dims with(int axis, std::int64_t value) const {
    Dims dims = *this;
    dims[axis] = value;
    return dims;
  }

  friend bool operator==(const Dims& a, const Dims& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

 private:
  std::array<std::int64_t, kMaxRank> values_{};
  int rank_ = 0;
};

/// Sizes and lists of sizes, end to end: concat(batch, channels, spatial).
template <class... Parts>
Dims concat(const Parts&... parts) {
  Dims dims;
  const auto append = [&](const auto& part) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(part)>>) {
      dims.push_back(part);
    } else {
      for (const std::int64_t value : part) dims.push_back(value);
    }
  };
  (append(parts), ...);
  return dims;
}

/// Arithmetic on sizes that come from a case file. Overflow throws Invalid.
std::int64_t checked_product(std::int64_t a, std::int64_t b);
std::int64_t checked_sum(std::int64_t a, std::int64_t b);

std::int64_t element_count(const Dims& shape);
Dims contiguous_strides(const Dims& shape);
/// The shape that both stretch to, by NumPy's rule. Throws Invalid if there is none.
Dims broadcast_shape(const Dims& a, const Dims& b);
/// As in "[2, 3]".
std::string to_string(const Dims& dims);

inline std::int64_t dot(const Dims& index, const Dims& strides) {
  std::int64_t offset = 0;
  for (int axis = 0; axis < index.rank(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

/// The position of an index in row-major order, and back.
inline std::int64_t ravel(const Dims& index, const Dims& shape) {
  std::int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) position = position * shape[axis] + index[axis];
  return position;
}

inline Dims unravel(std::int64_t position, const Dims& shape) {
  Dims index = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

/// Steps to the next index in row-major order. After the last it wraps to the first, and returns false.
inline bool advance(Dims& index, const Dims& shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

/// Every index of a shape in row-major order: `for (const Dims& index : Indices(shape))`. A rank of 0 has one.
class Indices {
 public:
  explicit Indices(const Dims& shape) : shape_(shape) {}

  struct Cursor {
    const Dims& shape;
    Dims index;
    bool valid;

    const Dims& operator*() const { return index; }
    void operator++() { valid = advance(index, shape); }
    bool operator!=(std::nullptr_t) const { return valid; }
  };

  Cursor begin() const {
    return {shape_, Dims::filled(shape_.rank(), 0), std::find(shape_.begin(), shape_.end(), 0) == shape_.end()};
  }
  static std::nullptr_t end() { return nullptr; }

 private:
  Dims shape_;
};

}  // namespace opdiff
