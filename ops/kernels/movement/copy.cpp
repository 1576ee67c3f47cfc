#include "ops/kernels/movement/copy.hpp"
#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/movement/transpose.hpp"

namespace opdiff::kernels {
namespace {

template <class To, class From>
void copy_as(const Context& context, const Tensor& to, const Tensor& from) {
  if constexpr (kIsGpu && std::is_same_v<To, From>) {
    if (copy_transposed<To>(context, to, from.expand(to.shape))) return;
  }
  for_each(context, walk(to.shape, {to.strides, from.expand(to.shape).strides}, Order::kMemory),
           Copy<To, From>{to.data<To>(), from.data<From>()});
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

}  // namespace opdiff::kernels
