#include "ops/kernels/core/tensor.hpp"

namespace opdiff::kernels {

Indices Tensor::indices() const {
  require(dtype.code == kDLInt && dtype.bits >= 32, "indices must be i64 or i32");
  return {address, dtype.bits == 64};
}

Tensor Tensor::expand(const Sizes& target) const {
  require(target.size() >= shape.size(), "a tensor has too many axes to broadcast");
  Tensor view = unsqueeze(0, static_cast<Index>(target.size()) - rank());
  for (Index axis = 0; axis < view.rank(); ++axis) {
    require(view.shape[axis] == 1 || view.shape[axis] == target[axis], "the shapes do not broadcast");
    if (view.shape[axis] == 1) view.strides[axis] = 0;
  }
  view.shape = target;
  return view;
}

Tensor Tensor::arrange(const Sizes& axes) const {
  Tensor view{address, dtype, Sizes(axes.size(), 1), Sizes(axes.size(), 0)};
  for (Index axis = 0; axis < view.rank(); ++axis) {
    if (axes[axis] == kNewAxis) continue;
    view.shape[axis] = shape[axes[axis]];
    view.strides[axis] = strides[axes[axis]];
  }
  return view;
}

Tensor Tensor::split(Index axis, const Sizes& sizes) const {
  Tensor view = unsqueeze(axis, static_cast<Index>(sizes.size()) - 1);
  Index stride = strides[axis];
  for (Index part = static_cast<Index>(sizes.size()) - 1; part >= 0; --part) {
    view.shape[axis + part] = sizes[part];
    view.strides[axis + part] = stride;
    stride *= sizes[part];
  }
  return view;
}

Tensor Tensor::unsqueeze(Index axis, Index how_many) const {
  Tensor view = *this;
  view.shape.insert(view.shape.begin() + axis, how_many, 1);
  view.strides.insert(view.strides.begin() + axis, how_many, 0);
  return view;
}

Tensor Tensor::narrow(Index axis, Index start, Index length) const {
  Tensor view = *this;
  view.address = data<char>() + start * strides[axis] * dtype.bits / 8;
  view.shape[axis] = length;
  return view;
}

Tensor Tensor::slice(const Box& box) const {
  Tensor view = *this;
  for (Index axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == 1) continue;
    view.address = view.data<char>() + box.start[axis] * strides[axis] * dtype.bits / 8;
    view.shape[axis] = box.size[axis];
  }
  return view;
}

Sizes contiguous_strides(const Sizes& shape) {
  Sizes strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

Sizes coordinate(Index rank, Index axis, Index step) {
  Sizes strides(rank, 0);
  strides[axis] = step;
  return strides;
}

Sizes axis_range(Index first, Index end) {
  Sizes axes;
  for (Index axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Sizes pick(const Sizes& values, const Sizes& axes) {
  Sizes picked = axes;
  for (Index& value : picked) value = values[value];
  return picked;
}

Index dot(const Sizes& index, const Sizes& strides) {
  Index offset = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

Box whole(const Sizes& shape) { return {Sizes(shape.size(), 0), shape}; }

std::vector<Box> tiles(const Box& box, const Sizes& axes, Index limit) {
  if (element_count(box.size) == 0) return {};
  std::vector<Box> pieces{box};
  Index inner = element_count(pick(box.size, axes));
  for (const Index axis : axes) {
    if (inner <= limit) break;
    inner /= box.size[axis];
    const Index step = greater(limit / inner, 1);
    std::vector<Box> finer;
    for (const Box& piece : pieces) {
      for (Index first = 0; first < box.size[axis]; first += step) {
        finer.push_back(piece);
        finer.back().start[axis] += first;
        finer.back().size[axis] = lesser(step, box.size[axis] - first);
      }
    }
    pieces = std::move(finer);
  }
  return pieces;
}

}  // namespace opdiff::kernels
