// With g the upstream gradient and z the standardized input, a norm's grad_weight is the sum of g * z, and its
// grad_bias the sum of g, over the elements that share the parameter.
#pragma once

#include "reference/norms/normalization_gradients.hpp"

namespace opdiff {

/// The input's elements that share a parameter: a box of this extent, from `first_sharing` on.
inline Dims sharing_extent(const Normalization& norm) {
  const Dims& shape = norm.input.shape();
  return concat(shape.part(0, norm.parameters_from), Dims::filled(norm.parameters_to - norm.parameters_from, 1),
                shape.from(norm.parameters_to));
}

inline Dims first_sharing(const Normalization& norm, const Dims& parameter) {
  return concat(Dims::filled(norm.parameters_from, 0), parameter,
                Dims::filled(norm.input.rank() - norm.parameters_to, 0));
}

/// The elements that share a parameter fall into `count` pieces of one extent, each in a group of its own.
struct Pieces {
  Dims count;
  Dims extent;
};

inline Pieces pieces_of(const Normalization& norm) {
  Pieces pieces{sharing_extent(norm), sharing_extent(norm)};
  for (int axis = 0; axis < norm.input.rank(); ++axis) {
    (norm.groups.extent[axis] == 1 ? pieces.extent : pieces.count)[axis] = 1;
  }
  return pieces;
}

/// Kernels apply the scale first or last, and the two orders overflow at different points.
template <class Index>
NumberAt<Index> times_standardized(const Normalization& norm, const Standardizer& group, const Tensor& grad,
                                   const Index& at) {
  const auto g = unless_infinite(grad(at));
  const auto deviation = norm.deviation(at, group.mean);
  return either(g * unless_infinite(deviation * group.scale), unless_infinite(g * deviation * group.scale));
}

/// The bias's gradient. `parameter` is a Dims or a VectorStart.
template <class Parameter>
Sum shared_gradient(const Normalization& norm, const Tensor& grad, const Parameter& parameter) {
  Sum sum;
  for_each_in_box(visited_like(parameter, first_sharing(norm, parameter), grad), sharing_extent(norm),
                  [&](const auto& at) { sum.add(grad(at)); });
  return sum;
}

}  // namespace opdiff
