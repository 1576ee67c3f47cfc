#include "ops/kernels/reductions/sum_into.hpp"

#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels {
namespace {

/// `to` has the shape of `from`. It does nothing, and says so, unless the rows can be taken in packs.
template <class T>
bool sum_in_packs(const Context& context, Tensor to, Tensor from, const Sizes& axes, double scale) {
  constexpr int kWidth = kPackWidth<T>;
  if constexpr (kIsGpu && kWidth > 1) {
    Index across = -1;
    for (Index axis = 0; axis < from.rank(); ++axis) {
      if (from.shape[axis] == 1 || from.strides[axis] % kWidth == 0) continue;
      if (across >= 0 || from.strides[axis] != 1 || from.shape[axis] % kWidth != 0) return false;
      across = axis;
    }
    if (across < 0 || std::ranges::count(axes, across) != 0 || !is_aligned(from.address)) return false;
    const Index to_stride = to.strides[across];
    for (Index& stride : from.strides) stride /= kWidth;
    from.strides[across] = 1;
    from.shape[across] /= kWidth;
    to.strides[across] *= kWidth;
    reduce(context, from.shape, axes, {from.strides, to.strides},
           SumOfPacks<T>{{}, from.data<Pack<T, kWidth>>(), to.data<T>(), to_stride, static_cast<Acc<T>>(scale)});
    return true;
  }
  return false;
}

template <class T>
void sum_as(const Context& context, const Tensor& to, const Tensor& from, double scale) {
  const Tensor aligned = to.unsqueeze(0, from.rank() - to.rank());
  Sizes axes;
  for (Index axis = 0; axis < from.rank(); ++axis) {
    if (aligned.shape[axis] == 1) axes.push_back(axis);
  }
  if (sum_in_packs<T>(context, to.expand(from.shape), from, axes, scale)) return;
  reduce(context, from.shape, axes, {from.strides, to.expand(from.shape).strides},
         Sum<T>{{}, from.data<T>(), to.data<T>(), static_cast<Acc<T>>(scale)});
}

}  // namespace

void sum_into(const Context& context, const Tensor& to, const Tensor& from, double scale) {
  const Tensor sums = same(to.dtype, from.dtype) ? to : context.scratch("wide sums", from.dtype, to.shape);
  visit_float(from.dtype, [&]<class T>() { sum_as<T>(context, sums, from, scale); });
  if (!same(to.dtype, from.dtype)) copy(context, to, sums);
}

}  // namespace opdiff::kernels
