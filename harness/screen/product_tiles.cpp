#include "harness/screen/product_tiles.hpp"

namespace opdiff {

ProductTiles ProductTiles::of(std::int64_t batches, std::int64_t rows, std::int64_t most_rows, std::int64_t columns,
                              std::int64_t most_columns) {
  constexpr std::int64_t kEnough = 4;
  constexpr std::int64_t kLeastShare = 4;
  for (std::int64_t row_share = 1, column_share = 1;;) {
    const ProductTiles tiles{batches, Blocks::of_at_most(most_rows / row_share, rows),
                             Blocks::of_at_most(most_columns / column_share, columns)};
    if (tiles.count() >= kEnough || row_share == kLeastShare) return tiles;
    (column_share == row_share ? column_share : row_share) *= 2;
  }
}

ProductTiles::Place ProductTiles::place(std::int64_t tile) const {
  const Dims at = unravel(tile, {batches, rows.count(), columns.count()});
  return {at[0], rows.first(at[1]), rows.length(at[1]), columns.first(at[2]), columns.length(at[2])};
}

void add_bias(Estimates& estimates, float* squares, const Tensor& bias, std::int64_t first, std::int64_t row_step,
              std::int64_t column_step) {
  if (!bias) return;
  const Tile& tile = estimates.tile;
  std::vector<double> terms(tile.length);
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    if (row == 0 || row_step != 0)
      bias.operand().values_at(first + row * row_step, column_step, tile.length, terms.data());
    for (std::int64_t column = 0, slot = row * tile.length; column < tile.length; ++column, ++slot) {
      estimates.values[slot] += terms[column];
      squares[slot] += square_for_q(terms[column]);
    }
  }
}

void set_bounds(Estimates& estimates, const float* squares, const std::vector<std::int64_t>& terms, bool products) {
  const RowRules rules(terms, products);
  for (std::int64_t slot = 0; slot < estimates.tile.size(); slot += std::ssize(terms)) {
    rules.bound(&estimates.values[slot], squares + slot, &estimates.bounds[slot]);
  }
}

}  // namespace opdiff
