#include "reference/convolution/im2col_screen.hpp"

#include "harness/screen/product_tiles.hpp"
#include "reference/convolution/tap_table.hpp"

namespace opdiff {
namespace {

constexpr std::int64_t kTileElements = 1 << 15;

}  // namespace

Screen screen_of_columns(const Tensor& image, const SlidingKernel& sliding) {
  const auto table = TapTable::of(sliding);
  if (!table) return {};
  const Blocks spans = Blocks::of_at_most(kTileElements / table->taps, table->positions);
  const ProductTiles tiles{1, Blocks::of_items(image.size(0) * image.size(1), table->taps * spans.size), spans};
  const auto estimate = [=](std::int64_t tile) {
    const ProductTiles::Place at = tiles.place(tile);
    Estimates estimates(
        {at.row * table->taps * table->positions + at.column, at.columns, at.rows * table->taps, table->positions});
    table->gather(image, at.row, at.rows, {at.column, at.columns}, estimates.values.get());
    std::fill_n(estimates.bounds.get(), estimates.tile.size(), 0);
    return estimates;
  };
  const auto elements = static_cast<double>(tiles.rows.total * table->taps * table->positions);
  return {tiles.count(), cost_of_lanes(4 * elements, tiles.count()), true, estimate};
}

Screen screen_of_folded(const Tensor& columns, const SlidingKernel& sliding) {
  const auto table = TapTable::of(sliding);
  if (!table) return {};
  const Blocks spans = Blocks::of_at_most(kTileElements / table->taps, table->positions);
  const Blocks planes = Blocks::of_items(columns.size(0) * columns.size(1) / table->taps,
                                         std::max(table->pixels, table->taps * spans.size));
  const auto estimate = [=, terms = table->taps_by_pixel()](std::int64_t block) {
    Estimates estimates({planes.first(block) * table->pixels, planes.length(block) * table->pixels});
    std::fill_n(estimates.values.get(), estimates.tile.size(), 0);
    std::vector<float> sums_of_squares(estimates.tile.size());
    const std::int64_t rows = planes.length(block) * table->taps;
    std::vector<double> values(rows * spans.size);
    std::vector<float> squares(values.size());
    for (std::int64_t part = 0; part < spans.count(); ++part) {
      const TapTable::Span span{spans.first(part), spans.length(part)};
      for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t first = (planes.first(block) * table->taps + row) * table->positions + span.first;
        columns.operand().values_at(first, 1, span.count, &values[row * span.count]);
      }
      std::ranges::transform(values, squares.begin(), square_for_q);
      table->scatter(values.data(), planes.length(block), span, estimates.values.get());
      table->scatter(squares.data(), planes.length(block), span, sums_of_squares.data());
    }
    set_bounds(estimates, sums_of_squares.data(), terms, false);
    return estimates;
  };
  const auto terms = static_cast<double>(element_count(columns.shape()) + planes.total * table->pixels);
  return {planes.count(), cost_of_lanes(4 * terms, planes.count()), false, estimate};
}

}  // namespace opdiff
