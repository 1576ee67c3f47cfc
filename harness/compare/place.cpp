#include "harness/compare/place.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace opdiff {
namespace {

using Place = std::optional<Diagnosis>;

constexpr std::array<std::int64_t, 6> kTileSizes{256, 128, 64, 32, 16, 8};

// A remark on a range of indices that lines up with tiles, or nothing.
std::string as_tiles(std::int64_t low, std::int64_t high, std::int64_t size) {
  for (const std::int64_t tile : kTileSizes) {
    if (low % tile != 0) continue;
    if (high - low + 1 == tile) return fmt::format(" (one tile of {})", tile);
    if (low == 0 || high != size - 1) continue;
    if (low == tile) return fmt::format(" (past the first tile of {})", tile);
    if (high - low < tile) return fmt::format(" (the last, partial tile of {})", tile);
  }
  return "";
}

Diagnosis on_axis(const Dims& shape, int axis, std::int64_t low, std::int64_t high) {
  const int rank = shape.rank();
  const std::string noun = axis == rank - 1                     ? "column"
                           : rank > 2 && axis == 1 && rank != 3 ? "channel"
                           : axis == rank - 2                   ? "row"
                                                                : "";
  const bool last = high == shape[axis] - 1;
  const std::string of_axis = fmt::format("of axis {}", axis);
  if (low != high) {
    const std::string part = last ? "the tail" : low == 0 ? "the head" : "a stretch";
    return {fmt::format("in indices {} to {} {}{}", low, high, of_axis, as_tiles(low, high, shape[axis])),
            fmt::format("{} {}", part, of_axis)};
  }
  if (noun.empty()) return {fmt::format("at index {} {}", low, of_axis), "one index " + of_axis};
  if (last) return {"in the last " + noun, "the last " + noun};
  return {fmt::format("in {} {}", noun, low), "one " + noun};
}

Place in_ranges(const Pattern& pattern) {
  const Dims& shape = pattern.output.shape;
  std::vector<std::string> places;
  std::string cause;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Range wrong = pattern.wrong_indices[axis];
    const Range checked = pattern.checked_indices[axis];
    const double share = (wrong.high - wrong.low + 1) / (checked.high - checked.low + 1);
    if (share > 0.9 || !is_telling(share, pattern.wrong)) continue;
    const Diagnosis place =
        on_axis(shape, axis, static_cast<std::int64_t>(wrong.low), static_cast<std::int64_t>(wrong.high));
    places.push_back(place.sentence);
    cause = place.cause;
  }
  if (pattern.last_right < pattern.first_wrong && places.size() != 1) {
    return Diagnosis{fmt::format("everything from {} on", to_string(unravel(pattern.first_wrong, shape))), "the tail"};
  }
  if (places.empty()) return std::nullopt;
  return Diagnosis{fmt::format("only {}", fmt::join(places, " and ")), cause};
}

// Of the last one, two or three axes, which is where padding bears on an image.
Place at_border(const Pattern& pattern) {
  const Dims& shape = pattern.output.shape;
  for (int axes = 1; axes <= std::min(shape.rank(), Pattern::kBorderAxes); ++axes) {
    const std::int64_t width = pattern.deepest[axes - 1] + 1;
    double inside = 1;
    for (int axis = -axes; axis < 0; ++axis) inside *= std::max(1 - 2.0 * width / shape[axis], 0.0);
    if (inside < 0.25 || !is_telling(1 - inside, pattern.wrong)) continue;
    const std::string where =
        axes == 1 ? "at the two ends of the last axis" : fmt::format("on the border of the last {} axes", axes);
    return Diagnosis{fmt::format("only {}, {} deep", where, width), "the border"};
  }
  return std::nullopt;
}

// Square tiles of the last two axes, each of which is mostly wrong.
Place in_tiles(const Pattern& pattern) {
  const Dims& shape = pattern.output.shape;
  if (shape.rank() < 2 || pattern.checked != element_count(shape) || !pattern.cells_are_whole()) return std::nullopt;
  for (const std::int64_t side : kTileSizes) {
    if (side >= std::max(shape[-2], shape[-1])) continue;
    std::map<Pattern::Cell, std::int64_t> tiles;
    for (const auto& [cell, wrong] : pattern.wrong_in_cells) {
      tiles[{cell[0], cell[1] / side * side, cell[2] / side * side}] += wrong;
    }
    std::int64_t covered = 0;
    const bool all_mostly_wrong = std::ranges::all_of(tiles, [&](const auto& tile) {
      const std::int64_t size = std::min(side, shape[-2] - tile.first[1]) * std::min(side, shape[-1] - tile.first[2]);
      covered += size;
      return 4 * tile.second >= 3 * size;
    });
    const double share = static_cast<double>(covered) / static_cast<double>(pattern.checked);
    // Errors that are common everywhere leave no tile out.
    if (!all_mostly_wrong || std::ssize(tiles) < 2 || share > 0.9 || !is_telling(share, pattern.wrong)) continue;
    const auto [matrix, row, column] = tiles.begin()->first;
    const Dims first = unravel((matrix * shape[-2] + row) * shape[-1] + column, shape);
    return Diagnosis{
        fmt::format("only in {0} whole tiles of {1}x{1}, the first at {2}", tiles.size(), side, to_string(first)),
        "whole tiles"};
  }
  return std::nullopt;
}

// The same place in each tile of the last axis, or of the one before.
Place at_tile_edges(const Pattern& pattern) {
  const Dims& shape = pattern.output.shape;
  for (int back = 0; back < std::min(shape.rank(), 2); ++back) {
    const int axis = shape.rank() - 1 - back;
    const Range& wrong = pattern.wrong_indices[axis];
    const auto place = static_cast<std::int64_t>(wrong.low);
    for (const std::int64_t tile : kTileSizes) {
      if (wrong.high - wrong.low < tile || pattern.varying_bits[back] % tile != 0) continue;
      if (!is_telling(1.0 / tile, pattern.wrong - 1)) continue;
      const std::string which = place % tile == 0          ? "the first index"
                                : place % tile == tile - 1 ? "the last index"
                                                           : fmt::format("index {}", place % tile);
      return Diagnosis{fmt::format("only at {} of a tile of {} on axis {}", which, tile, axis),
                       fmt::format("one index of each tile on axis {}", axis)};
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_telling(double share_of_places, std::int64_t wrong) {
  constexpr double kCoincidence = 1e-3;
  return std::pow(share_of_places, static_cast<double>(wrong)) < kCoincidence;
}

bool fills_a_place(const Pattern& pattern) {
  if (pattern.wrong == 1 || (in_ranges(pattern) && pattern.density() >= 0.5)) return true;
  return at_tile_edges(pattern) || in_tiles(pattern) || at_border(pattern);
}

std::optional<Diagnosis> by_place(const Pattern& pattern) {
  if (pattern.wrong == pattern.checked) return std::nullopt;
  if (pattern.wrong == 1) return Diagnosis{"", "one element"};
  Place ranges = in_ranges(pattern);
  if (ranges && pattern.density() >= 0.9) return ranges;
  if (Place edges = at_tile_edges(pattern)) return edges;
  if (Place tiles = in_tiles(pattern)) return tiles;
  return ranges ? ranges : at_border(pattern);
}

}  // namespace opdiff
