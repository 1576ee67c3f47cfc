#include "ops/kernels/core/basics.hpp"

#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/transpose.hpp"

namespace opdiff::kernels {
namespace {

template <class To, class From>
struct Copy {
  static constexpr auto kPaces = paces_for<To>({Offsets<2>{1, 1}});
  static constexpr Batching kBatching = packs_of<To, From>(2);
  To* to;
  const From* from;

  bool takes(const Packing& packing) const { return packing.suits(to, 0) && packing.suits(from, 1); }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto x = load(from, at, 1);
    store(to, at, 0, [&](int i) { return x[i]; });
  }
};

template <class Bits>
struct Fill {
  static constexpr auto kPaces = paces_for<Bits>({Offsets<1>{1}});
  static constexpr Batching kBatching = packs_of<Bits>(2);
  Bits* to;
  Bits value;

  bool takes(const Packing& packing) const { return packing.suits(to, 0); }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    store(to, at, 0, [&](int /*i*/) { return value; });
  }
};

template <class To, class From>
struct Sum : Sums<Acc<To>> {
  using State = typename Sums<Acc<To>>::State;
  static constexpr auto kTermPaces = paces_for<To>({Offsets<2>{1, 0}});
  static constexpr auto kRowPaces = paces_for<To>({Offsets<2>{1, 1}});
  static constexpr Batching kBatching = packs_of<From>(8);
  const From* from;
  To* to;
  Acc<To> scale;

  bool takes(const Packing& packing) const { return packing.suits(from, 0); }
  template <class At>
  OPDIFF_HD void add(State& sum, const At& at) const {
    const auto x = load(from, at, 0);
    unrolled<kStepsIn<At>>([&](int i) { sum[0] += x[i]; });
  }
  OPDIFF_HD void finish(State& sum, const Offsets<2>& at) const { to[at[1]] = To(sum[0] * scale); }
};

/// Sums a pack's width of rows that lie side by side.
template <class To, class From, int Width = kPackWidth<From>>
struct SumOfPacks : Sums<Acc<To>, Width> {
  using State = typename Sums<Acc<To>, Width>::State;
  static constexpr Batching kBatching{1, 8};
  const Pack<From, Width>* from;
  To* to;
  Index to_stride;
  Acc<To> scale;

  template <class At>
  OPDIFF_HD void add(State& sums, const At& at) const {
    const auto packs = load(from, at, 0);
    unrolled<kStepsIn<At> * Width>([&](int i) { sums[i % Width] += packs[i / Width][i % Width]; });
  }
  OPDIFF_HD void finish(State& sums, const Offsets<2>& at) const {
    unrolled<Width>([&](int row) { to[at[1] + row * to_stride] = To(sums[row] * scale); });
  }
};

template <class To, class From>
void copy_as(const Context& context, const Tensor& to, const Tensor& from) {
  if constexpr (executor::kIsGpu && std::is_same_v<To, From>) {
    if (copy_transposed<To>(context, to, from.expand(to.shape))) return;
  }
  for_each(context, walk(to.shape, {to.strides, from.expand(to.shape).strides}, Order::kMemory),
           Copy<To, From>{to.data<To>(), from.data<From>()});
}

/// `to` has the shape of `from`. It does nothing, and says so, unless the rows can be taken in packs.
template <class To, class From>
bool sum_in_packs(const Context& context, Tensor to, Tensor from, const Sizes& axes, double scale) {
  constexpr int kWidth = kPackWidth<From>;
  if constexpr (executor::kIsGpu && kWidth > 1) {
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
           SumOfPacks<To, From>{
               {}, from.data<Pack<From, kWidth>>(), to.data<To>(), to_stride, static_cast<Acc<To>>(scale)});
    return true;
  }
  return false;
}

template <class To, class From>
void sum_as(const Context& context, const Tensor& to, const Tensor& from, double scale) {
  const Tensor aligned = to.unsqueeze(0, from.rank() - to.rank());
  Sizes axes;
  for (Index axis = 0; axis < from.rank(); ++axis) {
    if (aligned.shape[axis] == 1) axes.push_back(axis);
  }
  if (sum_in_packs<To, From>(context, to.expand(from.shape), from, axes, scale)) return;
  reduce(context, from.shape, axes, {from.strides, to.expand(from.shape).strides},
         Sum<To, From>{{}, from.data<From>(), to.data<To>(), static_cast<Acc<To>>(scale)});
}

}  // namespace

void copy(const Context& context, const Tensor& to, const Tensor& from) {
  if (same(to.dtype, from.dtype)) {
    return visit_bits(to.dtype, [&]<class Bits>() { copy_as<Bits, Bits>(context, to, from); });
  }
  const bool widens = same(to.dtype, plugin::kF32);
  const DLDataType narrow = widens ? from.dtype : to.dtype;
  if (narrow.bits != 16 || !(widens || same(from.dtype, plugin::kF32))) {
    throw std::logic_error("copy converts only between f32 and the 16-bit floats");
  }
  visit_float(narrow, [&]<class T>() {
    if constexpr (sizeof(T) == 2) (widens ? copy_as<float, T> : copy_as<T, float>)(context, to, from);
  });
}

void fill(const Context& context, const Tensor& to, double value) {
  unsigned char pattern[sizeof(double)] = {};
  if (value != 0 || is_float(to.dtype)) {
    visit_float(to.dtype, [&]<class T>() {
      const T element(static_cast<Acc<T>>(value));
      memcpy(pattern, &element, sizeof element);
    });
  }
  visit_bits(to.dtype, [&]<class Bits>() {
    Fill<Bits> body{to.data<Bits>(), 0};
    memcpy(&body.value, pattern, sizeof(Bits));
    for_each(context, walk(to.shape, {to.strides}, Order::kMemory), body);
  });
}

void sum_into(const Context& context, const Tensor& to, const Tensor& from, double scale) {
  visit_float(to.dtype, [&]<class T>() {
    if (same(to.dtype, from.dtype)) return sum_as<T, T>(context, to, from, scale);
    if (!same(acc_dtype(to.dtype), from.dtype)) throw std::logic_error("sum_into cannot convert between these dtypes");
    sum_as<T, Acc<T>>(context, to, from, scale);
  });
}

}  // namespace opdiff::kernels
