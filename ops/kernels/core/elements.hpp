// Elements of any dtype, chosen at run time, so that one kernel serves them all. This is how kernels read and write the
// dtypes of 8 bits and fewer.
#pragma once

#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels {

/// A float of 8 or 4 bits with a sign.
struct Minifloat {
  int fraction_bits;
  int bias;
  unsigned sign;      ///< Its bit.
  unsigned largest;   ///< The code of the largest finite value.
  unsigned overflow;  ///< That of what lies past it. If that is `sign`, it is the one NaN, and zero has no sign.

  OPDIFF_HD static Minifloat of(DLDataType dtype) {
    if (dtype.code == OPDIFF_DL_E4M3) return {3, 7, 0x80, 0x7e, 0x7f};
    if (dtype.code == OPDIFF_DL_E5M2) return {2, 15, 0x80, 0x7b, 0x7c};
    if (dtype.code == OPDIFF_DL_E4M3FNUZ) return {3, 8, 0x80, 0x7f, 0x80};
    if (dtype.code == OPDIFF_DL_E5M2FNUZ) return {2, 16, 0x80, 0x7f, 0x80};
    return {1, 1, 0x8, 0x7, 0x7};
  }

  /// Scaled by 2^(bias - 127), a code's bits are the top of a float's, subnormals included.
  OPDIFF_HD float value(unsigned code) const {
    const unsigned magnitude = code & (sign - 1);
    float value = with_bits_of<float>(magnitude << (23 - fraction_bits)) * with_bits_of<float>((254U - bias) << 23);
    if (magnitude > largest || (code == sign && overflow == sign)) {
      value = with_bits_of<float>(magnitude == 0x7c ? 0x7f800000U : 0x7fc00000U);
    }
    return (code & sign) != 0 ? -value : value;
  }

  /// The nearest, ties to even.
  OPDIFF_HD unsigned code(float value, bool saturate) const {
    const auto word = with_bits_of<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    const int dropped = 23 - fraction_bits;
    const std::uint32_t rebiased = magnitude - ((127U - bias) << 23);
    std::uint32_t code = (rebiased + (1U << (dropped - 1)) - 1 + ((rebiased >> dropped) & 1U)) >> dropped;
    if (magnitude < (128U - bias) << 23) {  // An addition rounds to the subnormals' spacing.
      const std::uint32_t anchor = (128U - bias + dropped) << 23;
      code = with_bits_of<std::uint32_t>(with_bits_of<float>(magnitude) + with_bits_of<float>(anchor)) - anchor;
    }
    if (code > largest) code = saturate ? largest : overflow;
    if (magnitude > 0x7f800000U) code = overflow == sign ? sign : sign - 1;
    return word == magnitude || (code == 0 && overflow == sign) ? code : code | sign;
  }
};

OPDIFF_HD float e8m0_value(unsigned code) {
  return with_bits_of<float>(code == 0xff ? 0x7fc00000U : code == 0 ? 0x400000U : code << 23);
}

/// The nearest power of two, and the larger on a tie.
OPDIFF_HD unsigned e8m0_code(float value, bool saturate) {
  if (!(value > 0)) return saturate && value == 0 ? 0 : 0xff;
  const auto word = with_bits_of<std::uint32_t>(value);
  const unsigned code = word < 0x600000U ? 0 : (word + 0x400000U) >> 23;
  return saturate && code == 0xff ? 0xfe : code;
}

OPDIFF_HD bool is_integer(DLDataType dtype) { return dtype.code == kDLInt || dtype.code == kDLUInt; }
/// Of 8 or 4 bits, and not bool.
OPDIFF_HD bool is_narrow(DLDataType dtype) { return dtype.bits <= 8 && dtype.code != OPDIFF_DL_BOOL; }

struct Elements {
  void* data = nullptr;
  DLDataType dtype{};

  Elements() = default;
  explicit Elements(const Tensor& tensor) : data(tensor.address), dtype(tensor.dtype) {}

  /// Offsets count elements, in 4 bits too.
  template <class Real = float>
  OPDIFF_HD Real load(Index offset) const {
    if (dtype.bits <= 8) return load_narrow(offset);
    if (dtype.bits == 16) return dtype.code == kDLBfloat ? float(at<BFloat16>(offset)) : float(at<Half>(offset));
    if (dtype.bits == 32) return dtype.code == kDLInt ? Real(at<std::int32_t>(offset)) : Real(at<float>(offset));
    return dtype.code == kDLInt ? Real(at<std::int64_t>(offset)) : Real(at<double>(offset));
  }

  /// To one of the four wide floats.
  template <class Real>
  OPDIFF_HD void store_float(Index offset, Real value) const {
    if (dtype.bits == 64) {
      at<double>(offset) = value;
    } else if (dtype.bits == 32) {
      at<float>(offset) = static_cast<float>(value);
    } else if (dtype.code == kDLBfloat) {
      at<BFloat16>(offset) = BFloat16(static_cast<float>(value));
    } else {
      at<Half>(offset) = Half(static_cast<float>(value));
    }
  }

  /// To a narrow dtype, by way of `write_codes`. An integer dtype takes a whole number, and always saturates.
  OPDIFF_HD void store_code(Index offset, float value, bool saturate) const {
    unsigned code = 0;
    if (is_integer(dtype)) {
      const int low = dtype.code == kDLInt ? -(1 << (dtype.bits - 1)) : 0;
      const auto high = static_cast<float>(low + (1 << dtype.bits) - 1);
      code = value > high ? static_cast<int>(high) : value > static_cast<float>(low) ? static_cast<int>(value) : low;
    } else {
      code = dtype.code == OPDIFF_DL_E8M0 ? e8m0_code(value, saturate) : Minifloat::of(dtype).code(value, saturate);
    }
    at<std::uint8_t>(offset) = static_cast<std::uint8_t>(code);
  }

  template <class T>
  OPDIFF_HD T& at(Index offset) const {
    return static_cast<T*>(data)[offset];
  }

 private:
  OPDIFF_HD float load_narrow(Index offset) const {
    const int code =
        dtype.bits == 8 ? at<std::uint8_t>(offset) : at<std::uint8_t>(offset >> 1) >> (offset & 1) * 4 & 15;
    if (dtype.code == kDLInt) return static_cast<float>(code - (code >> (dtype.bits - 1) << dtype.bits));
    if (dtype.code == kDLUInt || dtype.code == OPDIFF_DL_BOOL) return static_cast<float>(code);
    return dtype.code == OPDIFF_DL_E8M0 ? e8m0_value(code) : Minifloat::of(dtype).value(code);
  }
};

/// From one code a byte to two.
void pack_nibbles(const Context& context, const Tensor& to, const Tensor& codes);

/// Calls `write(codes)` with a tensor for `store_code`, which has a byte for each element of the output. Threads cannot
/// share a byte, so in 4 bits that is scratch memory, which is then packed.
template <class Write>
void write_codes(const Context& context, const Tensor& output, const Write& write) {
  if (output.dtype.bits != 4) return write(output);
  Tensor codes = context.scratch("codes", plugin::kU8, output.shape);
  codes.dtype = output.dtype;
  write(codes);
  pack_nibbles(context, output, codes);
}

}  // namespace opdiff::kernels
