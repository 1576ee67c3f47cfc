// A pack is some neighbouring elements that a GPU loads or stores with one instruction.
#pragma once

#include "ops/kernels/core/dtype.hpp"

// A GPU faults on a misaligned pack by itself. Its emulation defines this to do the same.
#ifndef OPDIFF_CHECK_ALIGNED
#define OPDIFF_CHECK_ALIGNED(address, bytes)
#endif

namespace opdiff::kernels {

inline constexpr int kPackBytes = 16;

/// The elements in a pack of the largest of these types. Those of 8 bytes fill the bus well enough one at a time.
template <class... T>
inline constexpr int kPackWidth = std::max({sizeof(T)...}) >= 8 ? 1 : kPackBytes / std::max({sizeof(T)...});

inline bool is_aligned(const void* data) { return reinterpret_cast<std::uintptr_t>(data) % kPackBytes == 0; }

/// What reading a T gives.
template <class T>
using Value = std::conditional_t<ShortFloat<T>, float, T>;

template <class T, int Width>
struct alignas(alignof(T) * Width) Pack {
  T elements[Width];

  OPDIFF_HD Value<T> operator[](int i) const { return elements[i]; }

  /// Rounds each `value(i)` to T.
  template <class Function>
  static OPDIFF_HD Pack of(const Function& value) {
    Pack pack;
    unrolled<Width>([&](int i) OPDIFF_INLINE { pack.elements[i] = T(value(i)); });
    return pack;
  }
  static OPDIFF_HD Pack repeating(T element) {
    return of([&](int /*i*/) { return element; });
  }
};

/// 16-bit floats stay two to a register, and are rounded two at a time.
template <ShortFloat T, int Width>
requires(Width > 1) struct alignas(2 * Width) Pack<T, Width> {
  std::uint32_t pairs[Width / 2];

  OPDIFF_HD float operator[](int i) const {
    const std::uint32_t pair = pairs[i / 2];
    if constexpr (std::is_same_v<T, BFloat16>) {
      return with_bits_of<float>(i % 2 == 0 ? pair << 16 : pair & 0xffff0000U);
    } else {
      return with_bits_of<T>(static_cast<std::uint16_t>(i % 2 == 0 ? pair : pair >> 16));
    }
  }

  template <class Function>
  static OPDIFF_HD Pack of(const Function& value) {
    Pack pack;
    unrolled<Width / 2>([&](int i) OPDIFF_INLINE { pack.pairs[i] = rounded(value(2 * i), value(2 * i + 1)); });
    return pack;
  }
  static OPDIFF_HD Pack repeating(T element) {
    Pack pack;
    unrolled<Width / 2>([&](int i) { pack.pairs[i] = element.bits * 0x10001U; });
    return pack;
  }

  static OPDIFF_HD std::uint32_t rounded(float low, float high) {
#if OPDIFF_PTX >= 800
    std::uint32_t pair;
    if constexpr (std::is_same_v<T, BFloat16>) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
#else
    return T(low).bits | std::uint32_t{T(high).bits} << 16;
#endif
  }
};

/// The pack that starts at `first`, which must be aligned to its size.
template <int Width, class T>
OPDIFF_HD Pack<T, Width> load_pack(const T* first) {
  if constexpr (Width == 1) {
    return {{*first}};
  } else {
    OPDIFF_CHECK_ALIGNED(first, sizeof(T) * Width);
    return *reinterpret_cast<const Pack<T, Width>*>(first);
  }
}

template <int Width, class T>
OPDIFF_HD void store_pack(T* first, const Pack<T, Width>& pack) {
  if constexpr (Width == 1) {
    *first = pack.elements[0];
  } else {
    OPDIFF_CHECK_ALIGNED(first, sizeof(T) * Width);
    *reinterpret_cast<Pack<T, Width>*>(first) = pack;
  }
}

}  // namespace opdiff::kernels
