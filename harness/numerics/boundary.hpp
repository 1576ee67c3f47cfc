// The places in a large tensor where 32-bit indices and byte offsets wrap.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "harness/numerics/dtype.hpp"

namespace opdiff {

struct Boundary {
  std::int64_t elements;  ///< From the tensor's first element.
  std::string_view name;
};

/// Lowest first, where elements are wider than a byte.
inline std::array<Boundary, 4> boundaries_of(DType dtype) {
  constexpr std::int64_t kSigned = std::int64_t{1} << 31;
  return {{{kSigned / byte_width(dtype), "byte 2^31"},
           {2 * kSigned / byte_width(dtype), "byte 2^32"},
           {kSigned, "index 2^31"},
           {2 * kSigned, "index 2^32"}}};
}

inline bool reaches_a_boundary(DType dtype, std::int64_t span) { return span > boundaries_of(dtype)[0].elements; }

}  // namespace opdiff
