// Dense layouts, as strides in elements.
#pragma once

#include <opdiff/plugin.hpp>

namespace opdiff::common {

using plugin::Sizes;

Sizes contiguous(const Sizes& shape);
/// Axis 1 varies fastest.
Sizes channels_last(const Sizes& shape);
/// The last two axes are swapped in memory.
Sizes transposed(const Sizes& shape);

/// Whether both put every element of `shape` in the same place. An axis of size 1 may have any stride.
bool same_layout(const Sizes& shape, const Sizes& strides, const Sizes& other);

}  // namespace opdiff::common
