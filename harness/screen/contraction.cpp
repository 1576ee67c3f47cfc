#include "harness/screen/contraction.hpp"

#include "harness/screen/product_tiles.hpp"

namespace opdiff {
namespace {

Estimates estimate(const Contraction& product, const ProductTiles::Place& at) {
  const std::int64_t width = product.b.lines;
  Estimates estimates({(at.batch * product.a.lines + at.row) * width + at.column, at.columns, at.rows, width});
  Products products(at.rows, at.columns, estimates.values.get());
  const Blocks layers = Blocks::of_at_most(kPanelSide, product.depth);
  for (const Contraction::Pair& starts : product.pairs(at.batch)) {
    for (std::int64_t layer = 0; layer < layers.count(); ++layer) {
      const auto panel = [&](const Contraction::Factor& factor, std::int64_t start, std::int64_t line,
                             std::int64_t lines) {
        return Panel::of(factor.tensor, start + line * factor.line_step + layers.first(layer) * factor.term_step, lines,
                         factor.line_step, layers.length(layer), factor.term_step);
      };
      products.add(panel(product.a, starts[0], at.row, at.rows), panel(product.b, starts[1], at.column, at.columns));
    }
  }
  const std::int64_t bias_step = product.bias && product.bias.rank() > 0 ? 1 : 0;
  add_bias(estimates, products.squares(), product.bias, at.column * bias_step, 0, bias_step);
  const std::int64_t terms = product.depth * product.pair_count + (product.bias ? 1 : 0);
  set_bounds(estimates, products.squares(), std::vector(at.columns, terms), true);
  return estimates;
}

}  // namespace

Screen Contraction::screen() const {
  const double terms = static_cast<double>(depth) * static_cast<double>(pair_count);
  if (terms == 0 || terms > kMostScreenedTerms) return {};
  const auto tiles = ProductTiles::of(batches, a.lines, kPanelSide, b.lines, kPanelSide);
  const auto sums = static_cast<double>(batches * a.lines * b.lines);
  const double reads = terms * static_cast<double>(tiles.count() * (tiles.rows.size + tiles.columns.size));
  return {tiles.count(), cost_of_products(sums * terms, reads, sums, tiles.count()), false,
          [product = *this, tiles](std::int64_t tile) { return estimate(product, tiles.place(tile)); }};
}

}  // namespace opdiff
