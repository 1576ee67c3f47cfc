// An operand of matmul, seen as a batch of matrices.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

/// A vector stands for one row or one column, and lacks that axis.
struct Matrices {
  Tensor tensor;
  bool has_rows;
  bool has_columns;

  std::int64_t rows() const { return has_rows ? row_of(tensor.shape()) : 1; }
  std::int64_t columns() const { return has_columns ? column_of(tensor.shape()) : 1; }
  Dims batches() const { return batch_of(tensor.shape()); }

  Dims batch_of(const Dims& at) const { return at.part(0, at.rank() - has_rows - has_columns); }
  std::int64_t row_of(const Dims& at) const { return has_rows ? at[-1 - has_columns] : 0; }
  std::int64_t column_of(const Dims& at) const { return has_columns ? at[-1] : 0; }
  Dims index(Dims batch, std::int64_t i, std::int64_t j) const {
    if (has_rows) batch.push_back(i);
    if (has_columns) batch.push_back(j);
    return batch;
  }

  /// `row(batch, i)(k)` is the element [i, k], and `column(batch, j)(k)` the element [k, j]. The batch broadcasts.
  auto row(const Dims& batch, std::int64_t i) const { return tensor.along(-1, index(batch, i, 0)); }
  auto column(const Dims& batch, std::int64_t j) const {
    return tensor.along(has_rows && has_columns ? -2 : -1, index(batch, 0, j));
  }
};

/// Visits the entries of `batches` that the entry `own` of an operand's `own_batches` was broadcast to.
template <class Visit>
void for_each_use(const Dims& own, const Dims& own_batches, const Dims& batches, Visit visit) {
  Dims stretched = batches;
  for (int axis = -own.rank(); axis < 0; ++axis) {
    if (own_batches[axis] != 1) stretched[axis] = 1;
  }
  for (Dims batch : Indices(stretched)) {
    for (int axis = -own.rank(); axis < 0; ++axis) batch[axis] += own[axis];
    visit(batch);
  }
}

}  // namespace opdiff
