// Conversion between the wide dtypes. The target is chosen at run time, so there are 7 kernels and not 49.
#include "ops/kernels/core/elements.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {
namespace {

/// C++ leaves NaN and values out of range undefined; here they give 0.
template <class Integer, class Value>
OPDIFF_HD Integer truncated(Value value) {
  if constexpr (std::is_floating_point_v<Value>) {
    constexpr Value kLimit = sizeof(Integer) == 8 ? 0x1p63 : 0x1p31;
    const Value whole = std::trunc(value);
    if (!(whole >= -kLimit && whole < kLimit)) return 0;
  }
  return static_cast<Integer>(value);
}

template <class From>
struct Convert {
  void* to;
  DLDataType type;
  const From* from;

  template <class To>
  OPDIFF_HD void store(Index offset, To value) const {
    static_cast<To*>(to)[offset] = value;
  }

  OPDIFF_HD void operator()(const Offsets<2>& at) const {
    const std::conditional_t<std::is_integral_v<From>, Index, Acc<From>> value = from[at[1]];
    if (type.code == kDLBfloat) return store(at[0], BFloat16(static_cast<float>(value)));
    if (type.code == kDLInt && type.bits == 64) return store(at[0], truncated<std::int64_t>(value));
    if (type.code == kDLInt) return store(at[0], truncated<std::int32_t>(value));
    if (type.bits == 64) return store(at[0], static_cast<double>(value));
    if (type.bits == 32) return store(at[0], static_cast<float>(value));
    if (type.bits == 16) return store(at[0], Half(static_cast<float>(value)));
    store(at[0], static_cast<std::uint8_t>(value != 0));
  }
};

template <class From>
void convert_from(const Context& context, const Tensor& to, const Tensor& from) {
  for_each(context, walk(to.shape, {to.strides, from.strides}), Convert<From>{to.address, to.dtype, from.data<From>()});
}

}  // namespace

void convert(const Context& context, const Tensor& to, const Tensor& from) {
  if (is_narrow(to.dtype) || is_narrow(from.dtype)) return convert_elements(context, to, from, false);
  if (same(from.dtype, plugin::kI64)) return convert_from<std::int64_t>(context, to, from);
  if (same(from.dtype, plugin::kI32)) return convert_from<std::int32_t>(context, to, from);
  if (same(from.dtype, plugin::kBool)) return convert_from<std::uint8_t>(context, to, from);
  visit_float(from.dtype, [&]<class T>() { convert_from<T>(context, to, from); });
}

}  // namespace opdiff::kernels
