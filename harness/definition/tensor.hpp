// How a reference reads an input: by logical index, whatever its layout and wherever its values come from.
#pragma once

#include <concepts>

#include "harness/definition/operand.hpp"
#include "harness/numerics/bounded.hpp"

namespace opdiff {

struct IndexVector;

/// A handle, to be captured by value. Its shape is there at once; its elements only while a slice is computed.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(const Operand* operand) : operand_(operand) {}

  /// False for an optional input that the case leaves out.
  explicit operator bool() const { return operand_ != nullptr; }
  const Operand& operand() const { return *operand_; }
  const std::string& name() const { return operand_->name; }
  DType dtype() const { return operand_->dtype; }
  const Dims& shape() const { return operand_->shape; }
  int rank() const { return shape().rank(); }
  std::int64_t size(int axis) const { return shape()[axis]; }

  /// The element at an index given in parts, as for `concat`: input(n, c, pixel).
  template <class... Parts>
  requires(!std::same_as<Parts, IndexVector> && ...) Num operator()(const Parts&... parts) const {
    const std::int64_t* stride = operand_->value_strides.begin();
    std::int64_t position = 0;
    (step(position, stride, parts), ...);
    return at_position(position);
  }

  /// A vector of elements, for a screen.
  template <std::same_as<IndexVector> Indices>
  auto operator()(const Indices& indices) const {
    return indices.read(*operand_);
  }
  /// An element of an input that holds indices or a mask.
  template <class... Parts>
  std::int64_t integer(const Parts&... parts) const {
    return static_cast<std::int64_t>((*this)(parts...).value);
  }

  /// The element that stretches to `index` of a larger shape.
  Num broadcast(const Dims& index) const { return at_position(broadcast_position(index)); }

  template <std::same_as<IndexVector> Indices>
  auto broadcast(const Indices& indices) const {
    return indices.read_broadcast(*operand_);
  }
  /// For an inner loop: `line(k)` is the element that lies k places past `start` along `axis`. It broadcasts.
  auto along(int axis, const Dims& start) const {
    const std::int64_t stride = rank() == 0 || size(axis) == 1 ? 0 : operand_->value_strides[axis];
    return
        [*this, first = broadcast_position(start), stride](std::int64_t k) { return at_position(first + k * stride); };
  }

  /// The element at a position in row-major order.
  Num flat(std::int64_t position) const { return (*this)(unravel(position, shape())); }

 private:
  static void step(std::int64_t& position, const std::int64_t*& stride, std::int64_t index) {
    position += index * *stride++;
  }
  static void step(std::int64_t& position, const std::int64_t*& stride, const Dims& indices) {
    for (const std::int64_t index : indices) position += index * *stride++;
  }

  std::int64_t broadcast_position(const Dims& index) const {
    std::int64_t position = 0;
    for (int axis = -rank(); axis < 0; ++axis) {
      if (size(axis) != 1) position += index[axis] * operand_->value_strides[axis];
    }
    return position;
  }

  Num at_position(std::int64_t position) const {
    const double value = operand_->value_at(position);
    // Fast-math code reads a subnormal as zero.
    const bool flushed = current_arithmetic.allows(kFastMath) && std::abs(value) < current_arithmetic.tiny;
    return Num::within(value, flushed ? std::abs(value) : 0);
  }

  const Operand* operand_ = nullptr;
};

}  // namespace opdiff
