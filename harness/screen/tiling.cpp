#include "harness/screen/tiling.hpp"

namespace opdiff {

Blocks Blocks::of_at_most(std::int64_t most, std::int64_t total) {
  const std::int64_t count = Blocks{total, std::max<std::int64_t>(most, 1)}.count();
  return {total, (total + count - 1) / count};
}

Blocks Blocks::of_items(std::int64_t items, double elements) {
  constexpr double kFewest = 1 << 13;
  constexpr double kMost = 1 << 15;
  const double in_each = std::clamp(static_cast<double>(items) * elements / 8, kFewest, kMost);
  return of_at_most(static_cast<std::int64_t>(in_each / elements), items);
}

void put(Estimates& estimates, const IndexVector& indices, const NumVector& numbers) {
  const std::int64_t slot = estimates.tile.slot(ravel(indices.start, *indices.shape));
  std::copy_n(numbers.value, indices.count, &estimates.values[slot]);
  std::copy_n(numbers.bound, indices.count, &estimates.bounds[slot]);
}

Screen screen_of_vectors(const Dims& shape, const VectorFormula& formula) {
  const Blocks blocks = Blocks::of_items(element_count(shape), 1);
  const auto estimate = [=](std::int64_t block) {
    Estimates estimates({blocks.first(block), blocks.length(block)});
    for_each_index_vector(shape, blocks.first(block), blocks.length(block),
                          [&](const IndexVector& indices) { put(estimates, indices, formula(indices)); });
    return estimates;
  };
  return {blocks.count(), cost_of_lanes(4.0 * blocks.total, blocks.count()), true, estimate};
}

Screen screen_of_elements(const Dims& shape, double cost, std::int64_t contiguous_length,
                          const std::function<Num(const VectorStart&)>& formula) {
  if (contiguous_length < kShortestVector) return {};
  const Blocks blocks = Blocks::of_items(element_count(shape), std::max(cost / 4, 1.0));
  const auto estimate = [=](std::int64_t block) {
    Estimates estimates({blocks.first(block), blocks.length(block)});
    for (std::int64_t slot = 0; slot < blocks.length(block); ++slot) {
      const Num number = formula({unravel(blocks.first(block) + slot, shape), &shape});
      estimates.values[slot] = NumVector::known_value(number);
      estimates.bounds[slot] = number.bound;
    }
    return estimates;
  };
  return {blocks.count(), cost_of_lanes(cost * blocks.total, blocks.count()), true, estimate};
}

}  // namespace opdiff
