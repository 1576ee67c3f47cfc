// Conversion from and to the dtypes of 8 and 4 bits, and conversion that saturates.
#include "ops/kernels/core/elements.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {
namespace {

struct ConvertElements {
  Elements to;
  Elements from;
  bool saturate;
  double low;  // Of a wide target.
  double high;

  OPDIFF_HD void operator()(const Offsets<2>& at) const {
    double value = from.load<double>(at[1]);
    if (is_integer(to.dtype)) value = std::trunc(value);
    if (is_narrow(to.dtype)) return to.store_code(at[0], static_cast<float>(value), saturate);
    if (to.dtype.code == OPDIFF_DL_BOOL) {
      to.at<std::uint8_t>(at[0]) = value != 0 ? 1 : 0;
      return;
    }
    if (saturate || is_integer(to.dtype)) value = value < low ? low : value > high ? high : value;
    if (!is_integer(to.dtype)) return to.store_float(at[0], value);
    const std::int64_t whole = value >= 0x1p63 ? INT64_MAX : value == value ? static_cast<std::int64_t>(value) : 0;
    if (to.dtype.bits == 64) {
      to.at<std::int64_t>(at[0]) = whole;
    } else {
      to.at<std::int32_t>(at[0]) = static_cast<std::int32_t>(whole);
    }
  }
};

double largest_of_wide(DLDataType dtype) {
  if (dtype.code == kDLInt) return dtype.bits == 64 ? 0x1p63 : 0x1p31 - 1;
  if (dtype.code == kDLBfloat) return 0x1.fep127;
  return dtype.bits == 64 ? 0x1.fffffffffffffp1023 : dtype.bits == 32 ? 0x1.fffffep127 : 65504;
}

struct PackNibbles {
  std::uint8_t* to;
  const std::uint8_t* codes;
  Index length;

  OPDIFF_HD void operator()(const Offsets<3>& at) const {
    const int second = at[2] + 1 < length ? codes[at[1] + 1] : 0;
    to[at[0] / 2] = static_cast<std::uint8_t>((codes[at[1]] & 15) | second << 4);
  }
};

}  // namespace

void pack_nibbles(const Context& context, const Tensor& to, const Tensor& codes) {
  Tensor pairs = to.unsqueeze(0, to.rank() == 0 ? 1 : 0);
  Sizes code_strides = contiguous_strides(pairs.shape);
  const Index length = pairs.size(-1);
  pairs.shape.back() = (length + 1) / 2;
  pairs.strides.back() = code_strides.back() = 2;
  for_each(context, walk(pairs.shape, {pairs.strides, code_strides, coordinate(pairs.rank(), pairs.rank() - 1, 2)}),
           PackNibbles{to.data<std::uint8_t>(), codes.data<std::uint8_t>(), length});
}

void convert_elements(const Context& context, const Tensor& to, const Tensor& from, bool saturate) {
  const double high = largest_of_wide(to.dtype);
  const double low = same(to.dtype, plugin::kI32) ? -high - 1 : -high;
  write_codes(context, to, [&](const Tensor& codes) {
    for_each(context, walk(to.shape, {codes.strides, from.strides}),
             ConvertElements{Elements(codes), Elements(from), saturate, low, high});
  });
}

}  // namespace opdiff::kernels
