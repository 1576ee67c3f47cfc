#include "harness/numerics/structure.hpp"

#include <bit>

#include "harness/numerics/fill.hpp"

namespace opdiff {

// A Feistel network permutes the numbers of an even count of bits. Applied until it lands below `count`, it permutes
// those too.
std::int64_t permuted(std::uint64_t key, std::int64_t count, std::int64_t index) {
  constexpr std::uint64_t kRounds = 6;
  const auto end = static_cast<std::uint64_t>(count);
  const auto half = static_cast<int>((std::bit_width(end) + 1) / 2);
  const std::uint64_t low_bits = (std::uint64_t{1} << half) - 1;
  const std::uint64_t order = random_bits(key, index / count);
  std::uint64_t number = index % count;
  do {
    for (std::uint64_t round = 0; round < kRounds; ++round) {
      const std::uint64_t low = number & low_bits;
      number = low << half | ((number >> half ^ random_bits(order, low * kRounds + round)) & low_bits);
    }
  } while (number >= end);
  return static_cast<std::int64_t>(number);
}

double Region::apply(double x, const Dims& shape, std::uint64_t key, std::int64_t position) const {
  const int last = !axis ? shape.rank() - 1 : *axis < 0 ? *axis + shape.rank() : *axis;
  std::int64_t inner = 1;
  std::int64_t size = 1;
  for (int other = axis ? last : 0; other < shape.rank(); ++other) (other > last ? inner : size) *= shape[other];

  std::int64_t place = position / inner % size;
  const std::int64_t line = position - place * inner;
  if (diagonal) place -= position / inner / size % shape[last - 1];
  std::int64_t moved = place;
  if (ragged > 0) moved -= static_cast<std::int64_t>(random_bits(~key, line) % static_cast<std::uint64_t>(ragged + 1));

  const auto from_front = [&](std::int64_t end) {
    return end < 0 && !diagonal ? std::max<std::int64_t>(end + size, 0) : end;
  };
  const std::int64_t first = from_front(start.value_or(0));
  if ((start && moved < first) || (stop && moved >= from_front(*stop)) || (moved - first) % step != 0) return x;
  return value ? *value : x * scale + shift + static_cast<double>(place) * slope;
}

}  // namespace opdiff
