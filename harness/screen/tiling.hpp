// The screens that a generic formula gives without further ado.
#pragma once

#include "harness/definition/slice.hpp"
#include "harness/screen/index_vector.hpp"

namespace opdiff {

/// A range cut into nearly equal blocks.
struct Blocks {
  std::int64_t total;
  std::int64_t size;

  static Blocks of_at_most(std::int64_t most, std::int64_t total);
  /// Of items that have `elements` each: enough blocks to share among threads, each small enough for a cache.
  static Blocks of_items(std::int64_t items, double elements);

  std::int64_t count() const { return (total + size - 1) / size; }
  std::int64_t first(std::int64_t block) const { return block * size; }
  std::int64_t length(std::int64_t block) const { return std::min(size, total - first(block)); }
};

/// A lane of NumVector takes about a quarter of what the scalar reference counts as a term, and a tile some
/// microseconds.
inline double cost_of_lanes(double terms, std::int64_t tiles) { return terms / 4 + 2048.0 * tiles; }

/// Stores the lanes of an index vector that lies within one row of the tile.
void put(Estimates& estimates, const IndexVector& indices, const NumVector& numbers);

using VectorFormula = std::function<NumVector(const IndexVector&)>;

/// For a formula whose index vectors may cross any axis.
Screen screen_of_vectors(const Dims& shape, const VectorFormula& formula);

/// For a formula that gives one element, and reads its terms as vectors, `contiguous_length` in a row.
Screen screen_of_elements(const Dims& shape, double cost, std::int64_t contiguous_length,
                          const std::function<Num(const VectorStart&)>& formula);

/// As `by_element`, with a screen: `formula` takes a Dims or an IndexVector.
template <class Formula>
Slicing by_element_vectorized(const Dims& shape, double cost, Formula formula) {
  return by_element(cost, formula).screened_by([=] { return screen_of_vectors(shape, formula); });
}

/// The same for a formula that takes a Dims or a VectorStart, and returns a Num or a Sum.
template <class Formula>
Slicing by_element_with_vector_terms(const Dims& shape, double cost, std::int64_t contiguous_length, Formula formula) {
  return by_element(cost, formula).screened_by([=] {
    return screen_of_elements(shape, cost, contiguous_length,
                              [=](const VectorStart& at) { return Slice::as_output(formula(at)); });
  });
}

/// Shorter vectors are no quicker than single elements.
inline constexpr std::int64_t kShortestVector = 4;

}  // namespace opdiff
