#include "ops/kernels/core/basics.hpp"

#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {
namespace {

template <class To, class From>
struct Copy {
  static constexpr auto kPaces = paces_for<To>({Offsets<2>{1, 1}});
  To* to;
  const From* from;

  OPDIFF_HD void operator()(const Offsets<2>& at) const { to[at[0]] = To(from[at[1]]); }
};

template <class Bits>
struct Fill {
  static constexpr auto kPaces = paces_for<Bits>({Offsets<1>{1}});
  Bits* to;
  Bits value;

  OPDIFF_HD void operator()(const Offsets<1>& at) const { to[at[0]] = value; }
};

template <class To, class From>
struct Sum : Sums<Acc<To>> {
  using State = typename Sums<Acc<To>>::State;
  static constexpr auto kTermPaces = paces_for<To>({Offsets<2>{1, 0}});
  static constexpr auto kRowPaces = paces_for<To>({Offsets<2>{1, 1}});
  const From* from;
  To* to;
  Acc<To> scale;

  OPDIFF_HD void add(State& sum, const Offsets<2>& at) const { sum[0] += from[at[0]]; }
  OPDIFF_HD void finish(State& sum, const Offsets<2>& at) const { to[at[1]] = To(sum[0] * scale); }
};

template <class To, class From>
void copy_as(const Context& context, const Tensor& to, const Tensor& from) {
  for_each(context, walk(to.shape, {to.strides, from.expand(to.shape).strides}, Order::kMemory),
           Copy<To, From>{to.data<To>(), from.data<From>()});
}

template <class To, class From>
void sum_as(const Context& context, const Tensor& to, const Tensor& from, double scale) {
  const Tensor aligned = to.unsqueeze(0, from.rank() - to.rank());
  Sizes axes;
  for (Index axis = 0; axis < from.rank(); ++axis) {
    if (aligned.shape[axis] == 1) axes.push_back(axis);
  }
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
