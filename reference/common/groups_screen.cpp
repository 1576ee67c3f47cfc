#include "reference/common/groups_screen.hpp"

#include "reference/common/groups.hpp"

namespace opdiff {

Screen screen_by_group(const Groups& groups,
                       const std::function<void(const VectorStart&, const Dims&, Estimates&)>& estimate) {
  const std::int64_t length = groups.contiguous_length();
  if (length < kShortestVector || groups.size() > kLargestSlice) return {};
  // A group must be one stretch, or else the same stretch of each entry of the first axis.
  const std::int64_t rows = groups.size() / length;
  if (rows > 1 && (groups.extent[0] != rows || groups.shape[0] != rows)) return {};
  const std::int64_t elements = element_count(groups.shape);
  const std::int64_t pitch = elements / rows;
  const Blocks blocks = Blocks::of_items(pitch / length, groups.size());
  const auto estimate_block = [=](std::int64_t block) {
    Estimates estimates({blocks.first(block) * length, blocks.length(block) * length, rows, pitch});
    for (std::int64_t group = 0; group < blocks.length(block); ++group) {
      estimate({unravel(estimates.tile.first + group * length, groups.shape), &groups.shape}, groups.extent, estimates);
    }
    return estimates;
  };
  return {blocks.count(), cost_of_lanes(3 * kGroupElementCost * elements, blocks.count()), true, estimate_block};
}

}  // namespace opdiff
