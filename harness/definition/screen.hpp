// A screen estimates a whole output quickly, so that the scalar reference is left only the doubtful elements.
// docs/architecture.md says what one must guarantee.
#pragma once

#include <functional>
#include <memory>

#include "harness/numerics/dims.hpp"

namespace opdiff {

/// `rows` runs of `length` row-major positions. Each starts `pitch` after the one before.
struct Tile {
  std::int64_t first = 0;
  std::int64_t length = 0;
  std::int64_t rows = 1;
  std::int64_t pitch = 0;

  std::int64_t size() const { return rows * length; }
  std::int64_t position(std::int64_t slot) const { return first + slot / length * pitch + slot % length; }
  std::int64_t slot(std::int64_t position) const {
    return rows == 1 ? position - first : (position - first) / pitch * length + (position - first) % pitch;
  }
};

/// Room for numbers that are all written before any is read.
template <class T>
using Scratch = std::unique_ptr<T[]>;
template <class T>
Scratch<T> scratch(std::int64_t count) {
  return Scratch<T>(new T[count]);
}

/// For each element of a tile, the reference's value and no more than its bound. A value of NaN says nothing.
struct Estimates {
  explicit Estimates(const Tile& covered)
      : tile(covered), values(scratch<double>(tile.size())), bounds(scratch<double>(tile.size())) {}

  Tile tile;
  Scratch<double> values;
  Scratch<double> bounds;
};

struct Screen {
  std::int64_t tiles = 0;  ///< They cover each element once. With none, the screen declines the case.
  double cost = 0;         ///< Of them all, in terms of the scalar reference.
  /// The bounds are the reference's own, or 0.
  bool tight = true;
  /// Called on several threads at once.
  std::function<Estimates(std::int64_t tile)> estimate;
};

}  // namespace opdiff
