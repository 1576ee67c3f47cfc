// The screen of an output that is mapped group by group: the same formula, on a vector of elements at a time.
#pragma once

#include "harness/screen/tiling.hpp"

namespace opdiff {

struct Groups;

/// `estimate(first index of a group, its extent, estimates)` puts all of that group.
Screen screen_by_group(const Groups& groups,
                       const std::function<void(const VectorStart&, const Dims&, Estimates&)>& estimate);

/// Of the elements that Groups::put gives.
template <class Summarize, class Formula>
Screen screen_of_groups(const Groups& groups, Summarize summarize, Formula formula) {
  return screen_by_group(groups, [=](const VectorStart& first, const Dims& extent, Estimates& estimates) {
    const auto summary = summarize(first);
    for_each_in_box(first, extent, [&](const IndexVector& at) { put(estimates, at, formula(at, summary)); });
  });
}

}  // namespace opdiff
