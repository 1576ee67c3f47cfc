// Reading and adding along one axis, by an index. A "table" is the tensor that is indexed. The other tensor and the
// index have its rank, and off that axis they are no larger than it, unless its size is 1: then it is broadcast.
#pragma once

#include <optional>

#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels {

/// A scalar as a vector of one element.
inline Tensor with_an_axis(const Tensor& tensor) { return tensor.unsqueeze(0, tensor.rank() == 0 ? 1 : 0); }

struct Lookup {
  Tensor index;  ///< It broadcasts to the shape of the tensor that is not the table.
  Index dim;
  double scale = 1;
  Index ignored = -1;  ///< An index at which nothing is added.
};

/// Throws Invalid unless every index is below `size`, or is `ignored`. On a GPU it waits for the answer.
void check_indices(const Context& context, const Tensor& index, Index size, std::optional<Index> ignored = {});

/// to[i, j] = scale * table[index[i, j], j], for a `dim` of 0.
void take(const Context& context, const Tensor& to, const Tensor& table, const Lookup& lookup);

/// The contiguous `table` starts as `base`, or as 0 without one. Then table[index[i, j], j] += scale * terms[i, j].
void add_at(const Context& context, const Tensor& table, const Tensor* base, const Tensor& terms, const Lookup& lookup);

}  // namespace opdiff::kernels
