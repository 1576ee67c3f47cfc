// Where a tensor lies in its reservation, and which pages are mapped for it.
#pragma once

#include <vector>

#include "harness/definition/operand.hpp"

namespace opdiff {

/// A reservation holds: unmapped space, a guard band, the tensor, the slack up to the next multiple of 256 bytes, and
/// unmapped space again. All figures are bytes from its start.
struct Placement {
  struct Extent {
    std::int64_t start;
    std::int64_t end;

    bool operator==(const Extent&) const = default;
  };

  std::int64_t reserved = 0;
  std::int64_t data = 0;
  /// Whole pages, in rising order. There is one, unless wide gaps between the strides are left unmapped.
  std::vector<Extent> extents;

  /// Throws Invalid if the sizes overflow.
  Placement(DType dtype, Dims shape, Dims strides, std::int64_t offset, std::int64_t page);

  std::int64_t mapped_bytes() const;
};

inline constexpr std::int64_t kAlignment = 256;

}  // namespace opdiff
