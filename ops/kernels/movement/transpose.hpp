// A copy between tensors whose neighbouring elements lie along different axes, for a GPU.
#pragma once

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

/// A step turns a square of Width by Width elements in registers.
template <class Bits, int Width>
struct TurnSquare {
  Bits* to;
  const Bits* from;
  Index to_pitch, from_pitch;
  Index to_length;  ///< Of the lines of `to`. The last operand is a step's place in them.

  OPDIFF_HD void operator()(const Offsets<3>& at) const {
    if (at[2] >= to_length) return;
    Pack<Bits, Width> square[Width];
    unrolled<Width>([&](int row) { square[row] = load_pack<Width>(from + at[1] + row * from_pitch); });
    unrolled<Width>([&](int column) OPDIFF_INLINE {
      store_pack(to + at[0] + column * to_pitch, Pack<Bits, Width>::of([&](int row) { return square[row][column]; }));
    });
  }
};

/// `along_to` is the axis on which `to` has a stride of 1, and `along_from` the same for `from`.
template <class Bits, int Width>
void turn_squares(const Context& context, const Tensor& to, const Tensor& from, Index along_to, Index along_from) {
  // A warp takes 8 squares along one axis and 4 along the other, so it reads and writes whole sectors.
  constexpr Index kSquaresAlongTo = 8;
  Sizes shape;
  Sizes strides[3];
  const auto add_axis = [&](Index axis, Index size, Index step) {
    shape.push_back(size);
    strides[0].push_back(to.strides[axis] * step);
    strides[1].push_back(from.strides[axis] * step);
    strides[2].push_back(axis == along_to ? step : 0);
  };
  for (Index axis = 0; axis < to.rank(); ++axis) {
    if (axis != along_to && axis != along_from) add_axis(axis, to.shape[axis], 1);
  }
  add_axis(along_to, ceil_div(to.shape[along_to], kSquaresAlongTo * Width), kSquaresAlongTo * Width);
  add_axis(along_from, to.shape[along_from] / Width, Width);
  add_axis(along_to, kSquaresAlongTo, Width);
  for_each(context, walk(shape, strides),
           TurnSquare<Bits, Width>{to.data<Bits>(), from.data<Bits>(), to.strides[along_from], from.strides[along_to],
                                   to.shape[along_to]});
}

/// The two have one shape. It does nothing, and says so, unless they are such a pair.
template <class Bits>
bool copy_transposed(const Context& context, Tensor to, Tensor from) {
  constexpr Index kShortestLine = 8;
  const Sizes strides[] = {to.strides, from.strides};
  const std::vector<MergedAxis> axes = coalesce(to.shape, strides, 2, Order::kMemory);
  to.shape = to.strides = from.strides = {};
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    to.shape.push_back(axis->size);
    to.strides.push_back(strides[0][axis->source]);
    from.strides.push_back(strides[1][axis->source]);
  }
  const Index along_to = to.rank() - 1;
  const Index along_from = std::ranges::find(from.strides, 1) - from.strides.begin();
  if (along_from >= along_to || to.rank() == kMaxWalkRank || to.strides[along_to] != 1 || from.strides[along_to] == 0 ||
      lesser(to.shape[along_to], to.shape[along_from]) < kShortestLine) {
    return false;
  }
  constexpr int kWidth = kPackWidth<Bits>;
  Index low_bits = to.shape[along_to] | to.shape[along_from];
  for (Index axis = 0; axis < to.rank(); ++axis) {
    low_bits |= (axis == along_to ? 0 : to.strides[axis]) | (axis == along_from ? 0 : from.strides[axis]);
  }
  const bool in_packs = low_bits % kWidth == 0 && is_aligned(to.address) && is_aligned(from.address);
  (in_packs ? turn_squares<Bits, kWidth> : turn_squares<Bits, 1>)(context, to, from, along_to, along_from);
  return true;
}

}  // namespace opdiff::kernels
