#include "reference/attention/attention_screen.hpp"

#include "harness/screen/products.hpp"
#include "harness/screen/sums.hpp"
#include "harness/screen/tiling.hpp"
#include "reference/attention/attention_block.hpp"
#include "reference/attention/attention_tiles.hpp"

namespace opdiff {
namespace {

// Errors are magnified by this much while they are floats, so that their squares do not underflow.
constexpr double kMagnified = 0x1p20;
constexpr std::int64_t kMostInAHead = 1 << 22;

// As WeightedSum, for a matrix of sums.
class WeightedSums {
 public:
  WeightedSums(std::int64_t rows, std::int64_t columns)
      : sums_(Matrix<double>::of_zeros(rows, columns)),
        squares_(Matrix<float>::of_zeros(rows, columns)),
        typical_(Matrix<float>::of_zeros(rows, columns)),
        worst_(Matrix<float>::of_zeros(rows, columns)),
        terms_(rows) {}

  // `terms` says how many each row of sums gains.
  void add(const WeightMatrix& weights, Flip flip, const Factors& factors, const std::vector<std::int64_t>& terms) {
    multiply(weights.values, factors.values, flip, sums_, true);
    multiply(squares_of(weights.values), factors.squares, flip, squares_, true);
    multiply(squares_of(weights.typical, kMagnified), factors.squares, flip, typical_, true);
    multiply(magnitudes_of(weights.worst, kMagnified), factors.magnitudes, flip, worst_, true);
    for (std::size_t row = 0; row < terms.size(); ++row) terms_[row] += terms[row];
  }

  // `shared(row, column, sum)` is as for WeightedSum::total.
  template <class Shared>
  void finish(Estimates& estimates, double scale, Shared shared) const {
    for (std::int64_t row = 0, slot = 0; row < sums_.rows; ++row) {
      const SumCoefficients rule = SumCoefficients::of(terms_[row], true);
      // The most that the floats' rounding can have added.
      const double shrinkage = std::exp(-static_cast<double>(terms_[row] + 1024) * 0x1p-24);
      for (std::int64_t column = 0; column < sums_.columns; ++column, ++slot) {
        const double sum = sums_[row][column];
        const double q = squares_[row][column];
        const ErrorSize own = ErrorSize::of_sum(rule.per_m * std::sqrt(sum * sum + q));
        const ErrorSize more = shared(row, column, sum);
        const double variance =
            typical_[row][column] / (kMagnified * kMagnified) + own.typical * own.typical + more.typical * more.typical;
        const ErrorSize error{std::sqrt(variance), worst_[row][column] / kMagnified + own.worst + more.worst};
        const bool known =
            q * std::max(scale * scale, 1.0) <= rule.most_squares && std::isfinite(variance + error.worst);
        estimates.values[slot] = known ? sum * scale : NAN;
        estimates.bounds[slot] = error.bound() * shrinkage * std::abs(scale);
      }
    }
  }

 private:
  Matrix<double> sums_;
  Matrix<float> squares_;
  Matrix<float> typical_;
  Matrix<float> worst_;
  std::vector<std::int64_t> terms_;
};

// With NaN where nothing is known, or with 0 where there are no terms.
Estimates filled(Estimates estimates, double value) {
  std::fill_n(estimates.values.get(), estimates.tile.size(), value);
  std::fill_n(estimates.bounds.get(), estimates.tile.size(), 0);
  return estimates;
}

// `gemms` counts those in floats as a half.
Screen screen_with(const Attention& attention, std::int64_t tiles, double gemms,
                   std::function<Estimates(std::int64_t)> estimate) {
  const std::int64_t features = (attention.depth() + attention.width() + 1) / 2;
  const double reads = 2.0 * static_cast<double>(tiles * attention.most_keys() * features);
  const double cost = cost_of_products(gemms * attention.products(features), reads, 2 * attention.products(1), tiles);
  return {.tiles = tiles, .cost = cost, .tight = false, .estimate = std::move(estimate)};
}

bool can_screen(const Attention& attention) {
  const std::int64_t features = std::max(attention.depth(), attention.width());
  return element_count(attention.rows) > 0 && element_count(attention.key.shape()) > 0 && attention.width() > 0 &&
         attention.most_keys() > 0 && attention.most_keys() <= kMostInAHead / features &&
         attention.key.shape().with(-1, 0) == attention.value.shape().with(-1, 0) &&
         std::abs(attention.scale().value) < 0x1p10;
}

// For a result with a row of `columns` for each query. `fill(block, head, estimates)` gives one block's.
template <class Fill>
Screen screen_by_queries(const Attention& attention, std::int64_t columns, double gemms, Fill fill) {
  if (!can_screen(attention)) return {};
  const AttentionTiles tiles = tiles_of_queries(attention);
  const auto estimate = [=](std::int64_t number) {
    const Tile tile = tiles.at(number);
    std::vector<Dims> rows(tile.size());
    for (std::int64_t i = 0; i < tile.size(); ++i) rows[i] = unravel(tile.position(i), attention.rows);
    Estimates estimates(with_features(tile, columns));
    if (attention.sight_of(rows[0]).keys == 0) return filled(std::move(estimates), 0);
    const KeysAndValues head(attention, rows[0]);
    AttentionBlock block(attention, head, rows);
    if (block.is_ordinary()) fill(block, head, estimates);
    return block.is_ordinary() ? std::move(estimates) : filled(std::move(estimates), NAN);
  };
  return screen_with(attention, tiles.count, gemms, estimate);
}

// For the gradient of `operand`, the key or the value. `add(block, sums)` adds one block's terms, or returns false.
template <class Add>
Screen screen_by_keys(const Attention& attention, const Tensor& operand, double scale, double gemms, Add add) {
  if (!can_screen(attention)) return {};
  const AttentionTiles tiles = tiles_of_keys(attention);
  const auto estimate = [=](std::int64_t number) {
    const Tile tile = tiles.at(number);
    Estimates estimates(with_features(tile, operand.size(-1)));
    const IndexBox readers = attention.readers_of(operand, false, unravel(estimates.tile.first, operand.shape()));
    if (element_count(readers.extent) == 0) return filled(std::move(estimates), 0);
    const KeysAndValues head(attention, readers.first);
    WeightedSums sums(tile.size(), operand.size(-1));
    const Blocks blocks = Blocks::of_at_most(rows_in_a_block(tile.size()), element_count(readers.extent));
    for (std::int64_t part = 0; part < blocks.count(); ++part) {
      std::vector<Dims> rows(blocks.length(part));
      for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
        rows[i] = unravel(blocks.first(part) + i, readers.extent);
        for (int axis = 0; axis < rows[i].rank(); ++axis) rows[i][axis] += readers.first[axis];
      }
      AttentionBlock block(attention, head, rows);
      if (!block.is_ordinary() || !add(block, sums)) return filled(std::move(estimates), NAN);
    }
    sums.finish(estimates, scale, [](std::int64_t, std::int64_t, double) { return ErrorSize(); });
    return estimates;
  };
  return screen_with(attention, tiles.count, gemms, estimate);
}

}  // namespace

Screen screen_of_attention(const Attention& attention) {
  const std::int64_t width = attention.width();
  return screen_by_queries(
      attention, width, 3.5, [=](AttentionBlock& block, const KeysAndValues& head, Estimates& into) {
        WeightedSums sums(block.probabilities().rows, width);
        sums.add(block.forward_probabilities(), Flip::none, head.values, block.keys_seen());
        sums.finish(into, 1, [&](std::int64_t, std::int64_t, double sum) { return block.total_error() * sum; });
      });
}

Screen screen_of_query_gradient(const Attention& attention, const Tensor& grad) {
  if (element_count(attention.query.shape().with(-1, 1)) != element_count(attention.rows)) return {};
  const std::int64_t depth = attention.depth();
  return screen_by_queries(attention, depth, 7, [=](AttentionBlock& block, const KeysAndValues& head, Estimates& into) {
    const auto gradients = block.score_gradients(block.upstream(grad), false);
    if (!block.is_ordinary()) return;
    WeightedSums sums(block.probabilities().rows, depth);
    sums.add(gradients.weights, Flip::none, head.keys, block.keys_seen());
    const Matrix<double> mean_keys(block.probabilities().rows, depth);
    multiply(gradients.shares, head.keys.values, Flip::none, mean_keys);
    sums.finish(into, attention.scale().value, [&](std::int64_t row, std::int64_t column, double sum) {
      return block.total_error() * sum + gradients.per_probability[row] * mean_keys[row][column];
    });
  });
}

Screen screen_of_key_gradient(const Attention& attention, const Tensor& grad) {
  const auto add = [=](AttentionBlock& block, WeightedSums& sums) {
    const auto gradients = block.score_gradients(block.upstream(grad), true);
    if (block.is_ordinary()) sums.add(gradients.weights, Flip::a, block.queries(), block.seen_by());
    return block.is_ordinary();
  };
  return screen_by_keys(attention, attention.key, attention.scale().value, 6, add);
}

Screen screen_of_value_gradient(const Attention& attention, const Tensor& grad) {
  const auto add = [=](AttentionBlock& block, WeightedSums& sums) {
    const Factors upstream = block.upstream(grad);
    if (!upstream.is_ordinary()) return false;
    sums.add(block.backward_probabilities(), Flip::a, upstream, block.seen_by());
    return true;
  };
  return screen_by_keys(attention, attention.value, 1, 3.5, add);
}

}  // namespace opdiff
