#include "reference/attention/attention_tiles.hpp"

#include "harness/screen/tiling.hpp"

namespace opdiff {
namespace {

// `starts` cut the tokens into runs. A token has `heads` times `group` rows, and a tile takes one group of each.
AttentionTiles tiles_of_runs(Counts starts, std::int64_t heads, std::int64_t group) {
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  const auto at = [=](std::int64_t number) -> Tile {
    const std::int64_t run = number / heads;
    return {(starts[run] * heads + number % heads) * group, group, starts[run + 1] - starts[run], heads * group};
  };
  return {(std::ssize(starts) - 1) * heads, at};
}

AttentionTiles tiles_of_packed_queries(const Attention& attention, const Sequences& sequences) {
  Counts starts;
  for (std::int64_t i = 0; i < sequences.count(); ++i) {
    const std::int64_t tokens = std::max<std::int64_t>(rows_in_a_block(sequences.keys(i)) / attention.group(), 1);
    for (std::int64_t done = 0; done < sequences.queries(i); done += tokens) {
      starts.push_back(sequences.query_starts[i] + done);
    }
  }
  starts.push_back(attention.rows[0]);
  return tiles_of_runs(std::move(starts), attention.key.size(-2), attention.group());
}

}  // namespace

AttentionTiles tiles_of_queries(const Attention& attention) {
  if (attention.sequences) return tiles_of_packed_queries(attention, *attention.sequences);
  // Grouped heads lie side by side, and read the same keys.
  const bool has_heads = attention.rows.rank() > 1 && attention.key.rank() > 2;
  const std::int64_t group = attention.rows[-1] * (has_heads ? attention.rows[-2] / attention.key.size(-3) : 1);
  const Blocks blocks = Blocks::of_at_most(rows_in_a_block(attention.most_keys()), group);
  const auto at = [=](std::int64_t number) -> Tile {
    const std::int64_t block = number % blocks.count();
    return {number / blocks.count() * group + blocks.first(block), blocks.length(block)};
  };
  return {element_count(attention.rows) / group * blocks.count(), at};
}

AttentionTiles tiles_of_keys(const Attention& attention) {
  if (attention.sequences) return tiles_of_runs(attention.sequences->key_starts, attention.key.size(1), 1);
  const std::int64_t keys = attention.most_keys();
  return {element_count(attention.key.shape().with(-1, 1)) / keys, [=](std::int64_t number) {
            return Tile{number * keys, keys};
          }};
}

}  // namespace opdiff
