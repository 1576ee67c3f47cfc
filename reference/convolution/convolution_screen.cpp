#include "reference/convolution/convolution_screen.hpp"

#include "harness/screen/product_tiles.hpp"
#include "reference/convolution/tap_table.hpp"

namespace opdiff {
namespace {

// One group of one image is a "unit". Units follow each other in the image and in the features.
struct Layer : Convolution {
  std::shared_ptr<const TapTable> table;

  std::int64_t units() const { return batch * groups; }
  std::int64_t filter() const { return group_channels * table->taps; }
  /// As many channels as give a panel its terms.
  std::int64_t panel_channels() const { return std::max<std::int64_t>(kPanelSide / table->taps, 1); }

  template <class Estimate>
  Screen screen(std::int64_t tiles, std::int64_t sums, Estimate estimate) const {
    return {tiles, cost_of_products(products(), products() / 64, sums, tiles), false, estimate};
  }
};

std::optional<Layer> layer_of(const Convolution& convolution, double terms) {
  if (terms == 0 || terms > kMostScreenedTerms) return std::nullopt;
  const auto table = TapTable::of(convolution.sliding);
  return table ? std::optional(Layer{convolution, table}) : std::nullopt;
}

std::vector<std::int64_t> scaled(std::vector<std::int64_t> counts, std::int64_t factor, const Tensor& bias) {
  for (std::int64_t& count : counts) count = count * factor + (bias ? 1 : 0);
  return counts;
}

// Rows are features, and columns positions.
Estimates features_tile(const Layer& layer, const Tensor& image, const Tensor& weight, const Tensor& bias,
                        const ProductTiles::Place& at) {
  const TapTable& table = *layer.table;
  const std::int64_t feature = at.batch % layer.groups * layer.group_features + at.row;
  Estimates estimates(
      {(at.batch * layer.group_features + at.row) * table.positions + at.column, at.columns, at.rows, table.positions});
  Products products(at.rows, at.columns, estimates.values.get());
  const Blocks channels = Blocks::of_at_most(layer.panel_channels(), layer.group_channels);
  for (std::int64_t block = 0; block < channels.count(); ++block) {
    Panel columns(at.columns, channels.length(block) * table.taps, false);
    table.gather(image, at.batch * layer.group_channels + channels.first(block), channels.length(block),
                 {at.column, at.columns}, columns.values.get());
    products.add(Panel::of(weight, feature * layer.filter() + channels.first(block) * table.taps, at.rows,
                           layer.filter(), columns.depth, 1),
                 columns);
  }
  add_bias(estimates, products.squares(), bias, feature, 1, 0);
  set_bounds(estimates, products.squares(),
             scaled(table.taps_by_position({at.column, at.columns}), layer.group_channels, bias), true);
  return estimates;
}

// Rows are whole planes of channels.
Estimates image_tile(const Layer& layer, const Tensor& features, const Tensor& weight, const Tensor& bias,
                     const std::vector<std::int64_t>& terms, const ProductTiles::Place& at) {
  const TapTable& table = *layer.table;
  const std::int64_t group = at.batch % layer.groups;
  Estimates estimates({(at.batch * layer.group_channels + at.row) * table.pixels, table.pixels, at.rows, table.pixels});
  std::fill_n(estimates.values.get(), estimates.tile.size(), 0);
  std::vector<float> squares(estimates.tile.size());
  const Blocks spans = Blocks::of_at_most(kPanelSide, table.positions);
  const Blocks depth = Blocks::of_at_most(kPanelSide, layer.group_features);
  const std::int64_t lines = at.rows * table.taps;
  const auto sums = scratch<double>(lines * spans.size);
  for (std::int64_t block = 0; block < spans.count(); ++block) {
    const TapTable::Span span{spans.first(block), spans.length(block)};
    Products products(lines, span.count, sums.get());
    for (std::int64_t part = 0; part < depth.count(); ++part) {
      const std::int64_t filters = (group * layer.group_features + depth.first(part)) * layer.filter();
      const std::int64_t planes = (at.batch * layer.group_features + depth.first(part)) * table.positions;
      products.add(Panel::of(weight, filters + at.row * table.taps, lines, 1, depth.length(part), layer.filter()),
                   Panel::of(features, planes + span.first, span.count, 1, depth.length(part), table.positions));
    }
    // What is not ordinary spoils even the pixels that no product reaches, since a kernel may multiply it by 0 there.
    if (std::isnan(sums[0])) std::fill_n(estimates.values.get(), estimates.tile.size(), NAN);
    table.scatter(sums.get(), at.rows, span, estimates.values.get());
    table.scatter(products.squares(), at.rows, span, squares.data());
  }
  add_bias(estimates, squares.data(), bias, group * layer.group_channels + at.row, 1, 0);
  set_bounds(estimates, squares.data(), terms, true);
  return estimates;
}

// A batch is a group, its rows are features, and its columns channels with all their taps.
Estimates weight_tile(const Layer& layer, const Tensor& image, const Tensor& features,
                      const std::vector<std::int64_t>& tap_terms, const ProductTiles::Place& at) {
  const TapTable& table = *layer.table;
  const std::int64_t width = at.columns * table.taps;
  Estimates estimates({(at.batch * layer.group_features + at.row) * layer.filter() + at.column * table.taps, width,
                       at.rows, layer.filter()});
  Products products(at.rows, width, estimates.values.get());
  const Blocks spans = Blocks::of_at_most(kPanelSide, table.positions);
  for (std::int64_t unit = at.batch; unit < layer.units(); unit += layer.groups) {
    for (std::int64_t block = 0; block < spans.count(); ++block) {
      const TapTable::Span span{spans.first(block), spans.length(block)};
      Panel columns(width, span.count, true);
      table.gather(image, unit * layer.group_channels + at.column, at.columns, span, columns.values.get());
      products.add(Panel::of(features, (unit * layer.group_features + at.row) * table.positions + span.first, at.rows,
                             table.positions, span.count, 1),
                   columns);
    }
  }
  std::vector<std::int64_t> terms;
  while (std::ssize(terms) < width) terms.insert(terms.end(), tap_terms.begin(), tap_terms.end());
  set_bounds(estimates, products.squares(), terms, true);
  return estimates;
}

}  // namespace

Screen screen_of_features(const Convolution& convolution, const Tensor& image, const Tensor& weight,
                          const Tensor& bias) {
  const auto layer = layer_of(convolution, element_count(weight.shape().from(1)));
  if (!layer) return {};
  const std::int64_t positions = layer->table->positions;
  const auto tiles = ProductTiles::of(layer->units(), layer->group_features, kPanelSide, positions, kPanelSide);
  return layer->screen(tiles.count(), layer->units() * layer->group_features * positions, [=](std::int64_t tile) {
    return features_tile(*layer, image, weight, bias, tiles.place(tile));
  });
}

Screen screen_of_image(const Convolution& convolution, const Tensor& features, const Tensor& weight,
                       const Tensor& bias) {
  constexpr std::int64_t kMostSums = 1 << 18;
  const auto layer = layer_of(convolution, convolution.group_features * element_count(convolution.sliding.kernel));
  if (!layer) return {};
  const std::int64_t pixels = layer->table->pixels;
  const auto tiles = ProductTiles::of(layer->units(), layer->group_channels,
                                      std::min(layer->panel_channels(), kMostSums / pixels), 1, 1);
  const auto terms = scaled(layer->table->taps_by_pixel(), layer->group_features, bias);
  return layer->screen(tiles.count(), layer->units() * layer->group_channels * pixels, [=](std::int64_t tile) {
    return image_tile(*layer, features, weight, bias, terms, tiles.place(tile));
  });
}

Screen screen_of_weight(const Convolution& convolution, const Tensor& image, const Tensor& features) {
  const auto layer = layer_of(convolution, element_count(features.shape().with(1, 1)));
  if (!layer) return {};
  const auto tiles = ProductTiles::of(layer->groups, layer->group_features, kPanelSide, layer->group_channels,
                                      layer->panel_channels());
  const auto terms = scaled(layer->table->positions_by_tap(), layer->batch, Tensor());
  return layer->screen(tiles.count(), layer->groups * layer->group_features * layer->filter(), [=](std::int64_t tile) {
    return weight_tile(*layer, image, features, terms, tiles.place(tile));
  });
}

}  // namespace opdiff
