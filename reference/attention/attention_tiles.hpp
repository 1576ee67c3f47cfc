// How attention's screens split their work. A tile here counts rows of features, and all its rows go with one head of
// one sequence's keys.
#pragma once

#include "reference/attention/attention.hpp"

namespace opdiff {

struct AttentionTiles {
  std::int64_t count = 0;
  std::function<Tile(std::int64_t number)> at;
};

/// So many queries' matrices stay in a core's own cache, unless that would leave too few rows for a GEMM.
inline std::int64_t rows_in_a_block(std::int64_t keys) {
  return std::clamp<std::int64_t>((1 << 15) / std::max<std::int64_t>(keys, 1), 32, 128);
}

/// Blocks of `attention.rows`.
AttentionTiles tiles_of_queries(const Attention& attention);
/// Whole heads of keys, which are not in pages.
AttentionTiles tiles_of_keys(const Attention& attention);

/// The same tile, counted in elements.
inline Tile with_features(const Tile& tile, std::int64_t features) {
  return {tile.first * features, tile.length * features, tile.rows, tile.pitch * features};
}

}  // namespace opdiff
