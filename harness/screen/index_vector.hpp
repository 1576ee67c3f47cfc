// A formula that is generic in its index type reads a Num at a Dims, and a NumVector at an IndexVector.
#pragma once

#include "harness/definition/tensor.hpp"
#include "harness/numerics/sum.hpp"
#include "harness/screen/sums.hpp"

namespace opdiff {

/// Up to NumVector::kLanes indices of a shape that follow each other in row-major order.
struct IndexVector {
  const Dims* shape;
  Dims start;
  int count;
  int first_axis = 0;  ///< The axis of the shape that a tensor's first stands for.

  /// These two suit an axis that stays the same in every lane.
  std::int64_t operator[](int axis) const { return start[axis]; }
  IndexVector with(int axis, std::int64_t value) const { return {shape, start.with(axis, value), count}; }
  /// For a tensor that has only those axes.
  IndexVector part(int first, int /*last*/) const { return {shape, start, count, first}; }

  NumVector read(const Operand& operand) const;
  NumVector read_broadcast(const Operand& operand) const;
};

/// The first index of a box that is to be visited in IndexVectors.
struct VectorStart : Dims {
  const Dims* shape;
};

template <class Index>
inline constexpr bool kIsIndexVector = std::is_same_v<std::decay_t<Index>, IndexVector>;
template <class Index>
using NumberAt = std::conditional_t<kIsIndexVector<Index>, NumVector, Num>;
template <class Index>
using SumAt = std::conditional_t<kIsIndexVector<Index>, SumVector, Sum>;

/// Visits `count` row-major positions from `first` on.
template <class Visit>
void for_each_index_vector(const Dims& shape, std::int64_t first, std::int64_t count, Visit visit) {
  for (std::int64_t done = 0; done < count; done += NumVector::kLanes) {
    const auto lanes = static_cast<int>(std::min<std::int64_t>(NumVector::kLanes, count - done));
    visit(IndexVector{&shape, unravel(first + done, shape), lanes});
  }
}

/// The first axis from which a box of this extent is one stretch of row-major order.
int unbroken_from(const Dims& extent, const Dims& shape);

template <class Visit>
void for_each_in_box(const VectorStart& first, const Dims& extent, Visit visit) {
  const int outer = unbroken_from(extent, *first.shape);
  const std::int64_t length = element_count(extent.from(outer));
  for (const Dims& offset : Indices(extent.part(0, outer))) {
    Dims index = first;
    for (int axis = 0; axis < outer; ++axis) index[axis] += offset[axis];
    for_each_index_vector(*first.shape, ravel(index, *first.shape), length, visit);
  }
}

/// `index` of a tensor, to be visited in the manner of `like`.
inline Dims visited_like(const Dims& /*like*/, const Dims& index, const Tensor& /*tensor*/) { return index; }
inline VectorStart visited_like(const VectorStart& /*like*/, const Dims& index, const Tensor& tensor) {
  return {index, &tensor.shape()};
}

}  // namespace opdiff
