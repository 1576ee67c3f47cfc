#include "ops/kernels/core/matrices.hpp"

#include <limits>

#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels {
namespace {

struct Axis {
  Index size;
  Index stride;
};

std::optional<Axis> as_one_axis(const Tensor& tensor, const Sizes& axes) {
  const Sizes strides = pick(tensor.strides, axes);
  const std::vector<MergedAxis> merged = coalesce(pick(tensor.shape, axes), &strides, 1, Order::kLogical);
  if (merged.size() > 1) return std::nullopt;
  return merged.empty() ? Axis{1, 0} : Axis{merged[0].size, strides[merged[0].source]};
}

std::optional<Index> leading_dimension(Axis inner, Axis outer) {
  const Index leading = outer.size == 1 ? inner.size : outer.stride;
  const bool dense = inner.size == 1 || inner.stride == 1;
  // OpenBLAS takes an int.
  if (!dense || leading < inner.size || leading > std::numeric_limits<int>::max()) return std::nullopt;
  return leading;
}

Index shortest_stride(const Tensor& tensor, const Sizes& axes) {
  Index shortest = std::numeric_limits<Index>::max();
  for (const Index axis : axes) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] > 0) shortest = lesser(shortest, tensor.strides[axis]);
  }
  return shortest;
}

}  // namespace

std::optional<GemmMatrix> as_matrices(const Tensor& tensor, const MatrixAxes& axes) {
  const auto batch = as_one_axis(tensor, axes.batch);
  const auto rows = as_one_axis(tensor, axes.rows);
  const auto columns = as_one_axis(tensor, axes.columns);
  if (!batch || !rows || !columns) return std::nullopt;
  if (const auto leading = leading_dimension(*columns, *rows)) {
    return GemmMatrix{tensor.address, 't', *leading, batch->stride};
  }
  if (const auto leading = leading_dimension(*rows, *columns)) {
    return GemmMatrix{tensor.address, 'n', *leading, batch->stride};
  }
  return std::nullopt;
}

Tensor packed_like(const Context& context, const char* name, DLDataType dtype, const Tensor& like,
                   const MatrixAxes& axes) {
  const bool row_major = shortest_stride(like, axes.columns) <= shortest_stride(like, axes.rows);
  const Sizes order = join(axes.batch, row_major ? join(axes.rows, axes.columns) : join(axes.columns, axes.rows));
  const Tensor buffer = context.scratch(name, dtype, pick(like.shape, order));
  Sizes back(like.rank(), kNewAxis);
  for (Index axis = 0; axis < buffer.rank(); ++axis) back[order[axis]] = axis;
  return buffer.arrange(back);
}

}  // namespace opdiff::kernels
