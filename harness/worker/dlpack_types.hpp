// Between DLPack's element types and ours.
#pragma once

#include <opdiff/opdiff.h>

#include <optional>

#include "harness/numerics/dtype.hpp"

namespace opdiff {

inline DLDataType to_dlpack(DType dtype) {
  constexpr std::array<std::uint8_t, 7> kCodes{kDLFloat, kDLFloat, kDLFloat, kDLBfloat, kDLInt, kDLInt, OPDIFF_DL_BOOL};
  return {kCodes[static_cast<std::size_t>(dtype)], static_cast<std::uint8_t>(8 * byte_width(dtype)), 1};
}

inline std::optional<DType> from_dlpack(DLDataType type) {
  for (std::size_t number = 0; number < kDTypeNames.size(); ++number) {
    const DLDataType known = to_dlpack(static_cast<DType>(number));
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) return static_cast<DType>(number);
  }
  return std::nullopt;
}

}  // namespace opdiff
