#include "harness/definition/draw.hpp"

#include <bit>

namespace opdiff {

std::int64_t Draw::between(std::int64_t low, std::int64_t high) {
  if (high <= low) return low;
  return low + static_cast<std::int64_t>(next() % (static_cast<std::uint64_t>(high - low) + 1));
}

std::int64_t Draw::size(std::int64_t most) {
  if (chance(0.5)) return between(1, std::min<std::int64_t>(most, 5));
  if (chance(0.5)) return between(1, most);
  // Tiles and vectors are powers of two, and their tails are where kernels break.
  const std::int64_t tile = std::int64_t{1} << between(0, std::bit_width(static_cast<std::uint64_t>(most)) - 1);
  return std::max<std::int64_t>(1, std::min(tile + between(-1, 1), most));
}

Dims Draw::sizes(int rank, std::int64_t most) {
  Dims dims;
  for (int axis = 0; axis < rank; ++axis) dims.push_back(size(most));
  return dims;
}

Dims Draw::each_between(int rank, std::int64_t low, std::int64_t high) {
  Dims dims;
  for (int axis = 0; axis < rank; ++axis) dims.push_back(between(low, high));
  return dims;
}

}  // namespace opdiff
