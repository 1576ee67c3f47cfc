// The body that copies an image to its columns.
#pragma once

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

template <class Column, class T>
struct Unfold {
  static constexpr int kFirstCoordinate = 2;
  Column* columns;
  const T* image;
  Index corner;  ///< The offset of the box's first pixel, which may lie in the padding.
  Index first[3], size[3];

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto [to, from, z, y, x] = first_of(at);
    const bool inside = within(first[0] + z, size[0]) && within(first[1] + y, size[1]) && within(first[2] + x, size[2]);
    const auto pixels = load_or(inside ? image + corner : nullptr, at, 1, 0);
    store(columns, at, 0, [&](int i) { return pixels[i]; });
  }
};

}  // namespace opdiff::kernels
