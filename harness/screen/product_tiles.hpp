// What the screens of contractions and convolutions share: the size of their tiles, and finishing one.
#pragma once

#include "harness/screen/products.hpp"
#include "harness/screen/tiling.hpp"

namespace opdiff {

/// The lines and the terms of one panel, which then stays in a core's own cache.
inline constexpr std::int64_t kPanelSide = 256;

/// A batch of matrices, cut into enough blocks to share among threads.
struct ProductTiles {
  std::int64_t batches;
  Blocks rows;
  Blocks columns;

  static ProductTiles of(std::int64_t batches, std::int64_t rows, std::int64_t most_rows, std::int64_t columns,
                         std::int64_t most_columns);

  struct Place {
    std::int64_t batch;
    std::int64_t row;
    std::int64_t rows;
    std::int64_t column;
    std::int64_t columns;
  };
  std::int64_t count() const { return batches * rows.count() * columns.count(); }
  Place place(std::int64_t tile) const;
};

/// Adds to each sum its element of a bias, if there is one: that at `first + row * row_step + column * column_step`.
void add_bias(Estimates& estimates, float* squares, const Tensor& bias, std::int64_t first, std::int64_t row_step,
              std::int64_t column_step);

/// Sets the bounds of a tile of sums. `terms` gives each column's number of terms.
void set_bounds(Estimates& estimates, const float* squares, const std::vector<std::int64_t>& terms, bool products);

}  // namespace opdiff
