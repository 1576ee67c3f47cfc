// Strided views, as a driver handles them on the host. No function here touches an element.
#pragma once

#include "ops/arguments/shapes.hpp"
#include "ops/kernels/core/dtype.hpp"

namespace opdiff::kernels {

using arguments::broadcast;
using arguments::join;
using arguments::wrap_axis;
using plugin::element_count;

/// A block of indices.
struct Box {
  Sizes start;
  Sizes size;
};

struct Tensor {
  void* address = nullptr;
  DLDataType dtype{};
  Sizes shape;
  Sizes strides;

  template <class T>
  T* data() const {
    return static_cast<T*>(address);
  }
  Indices indices() const;

  Index rank() const { return static_cast<Index>(shape.size()); }
  Index count() const { return element_count(shape); }
  /// A negative axis counts from the end.
  Index size(Index axis) const { return shape[axis < 0 ? axis + rank() : axis]; }

  /// Broadcast to `target`, as NumPy does it. Throws Invalid if that is impossible.
  Tensor expand(const Sizes& target) const;
  /// Axis i of the result is this tensor's `axes[i]`, or a new axis of size 1 for kNewAxis. Axes left out stay at 0.
  Tensor arrange(const Sizes& axes) const;
  /// One axis becomes several, whose sizes multiply to its size.
  Tensor split(Index axis, const Sizes& sizes) const;
  /// With axes of size 1 put in before `axis`.
  Tensor unsqueeze(Index axis, Index how_many = 1) const;
  Tensor narrow(Index axis, Index start, Index length) const;
  /// An axis of size 1 is taken to broadcast, and stays as it is.
  Tensor slice(const Box& box) const;
};

inline constexpr Index kNewAxis = -1;

Sizes contiguous_strides(const Sizes& shape);
/// Strides that make an operand of a walk count the index on one axis, times `step`.
Sizes coordinate(Index rank, Index axis, Index step = 1);
/// first, first + 1, ..., end - 1.
Sizes axis_range(Index first, Index end);
/// The values at `axes`.
Sizes pick(const Sizes& values, const Sizes& axes);
Index dot(const Sizes& index, const Sizes& strides);

Box whole(const Sizes& shape);
/// Cuts `box` along `axes` into pieces whose sizes on those axes multiply to at most `limit`, keeping the last of the
/// axes whole for as long as it can. An empty box has no pieces.
std::vector<Box> tiles(const Box& box, const Sizes& axes, Index limit);

}  // namespace opdiff::kernels
