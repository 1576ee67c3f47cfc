// Kernels that many ops need. They are compiled once, so calling them costs no compile time.
#pragma once

#include "ops/kernels/core/atomic.hpp"
#include "ops/kernels/core/backend.hpp"
#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels {

/// Broadcasts `from` to the shape of `to`. The dtypes are the same, or one is f32 and the other a 16-bit float.
void copy(const Context& context, const Tensor& to, const Tensor& from);

/// Between any two dtypes. The tensors have one shape.
void convert(const Context& context, const Tensor& to, const Tensor& from);

/// The same by one slower kernel. With `saturate`, what is too large becomes the largest value.
void convert_elements(const Context& context, const Tensor& to, const Tensor& from, bool saturate);

/// A dtype that is not floating-point takes only 0.
void fill(const Context& context, const Tensor& to, double value);

/// The gradient of broadcasting: `scale` times the sum over the axes that `to` lacks, or has with size 1.
/// `from` has the dtype of `to`, or its acc_dtype.
void sum_into(const Context& context, const Tensor& to, const Tensor& from, double scale = 1);

/// Builds a contiguous output out of many additions, and rounds it once. `add(sums, tile)` must initialize and add up
/// `sums`, an Acc tensor that stands for that Box of the output. A tile is one stretch of the output's memory, and
/// holds whole planes of `plane` elements unless a plane is over 2^28.
template <class Add>
void accumulate(const Context& context, const Tensor& output, Index plane, const Add& add) {
  if (output.count() == 0) return;
  const DLDataType wide = acc_dtype(output.dtype);
  if (same(output.dtype, wide)) return add(output, whole(output.shape));

  const Index limit = greater(context.backend().limits().staging, lesser(plane, Index{1} << 28));
  for (const Box& tile : tiles(whole(output.shape), axis_range(0, output.rank()), limit)) {
    const Tensor sums = context.scratch("sums", wide, tile.size);
    add(sums, tile);
    copy(context, output.slice(tile), sums);
  }
}

/// Scatters into the `sums` of `accumulate` by offsets in the whole output, and drops what falls outside the tile.
template <class A>
class Scatter {
 public:
  Scatter(const Tensor& output, const Tensor& sums, const Box& tile)
      : sums_(sums.data<A>()), first_(dot(tile.start, output.strides)), count_(sums.count()) {}

  /// Steps that can meet at an offset must be in one `Work::group`.
  OPDIFF_HD void add(Index offset, A term) const {
    if (within(offset - first_, count_)) group_add(sums_ + (offset - first_), term);
  }

  /// The tile's offsets, and its sum for the first of them.
  Span tile() const { return {first_, count_}; }
  A* sums() const { return sums_; }

 private:
  A* sums_;
  Index first_;
  Index count_;
};

}  // namespace opdiff::kernels
