// Between DLPack's element types and ours.
#pragma once

#include <opdiff/opdiff.h>

#include <optional>

#include "harness/numerics/dtype.hpp"

namespace opdiff {

inline DLDataType to_dlpack(DType dtype) {
  return {info_of(dtype).dlpack_code, static_cast<std::uint8_t>(bit_width(dtype)), 1};
}

inline std::optional<DType> from_dlpack(DLDataType type) {
  for (const DTypeInfo& info : kDTypes) {
    if (info.dlpack_code == type.code && info.bits == type.bits && type.lanes == 1) return info.dtype;
  }
  return std::nullopt;
}

}  // namespace opdiff
