#include "reference/movement/scatter.hpp"

#include <unordered_map>

namespace opdiff {
namespace {

// A line keeps a Sum for each element that it hits.
constexpr std::int64_t kMostScatteredSums = 1 << 17;

// Puts the elements of one line from `first` up to, but without, `end`.
void put_range(const Scatter& scatter, const Dims& at, std::int64_t first, std::int64_t end, Slice& slice) {
  std::unordered_map<std::int64_t, Sum> sums;
  for (std::int64_t j = 0; j < scatter.terms; ++j) {
    const std::int64_t target = scatter.target(at, j);
    if (target < first || target >= end) continue;
    const auto [sum, is_new] = sums.try_emplace(target);
    if (is_new && scatter.base) sum->second.add(scatter.base(at.with(scatter.dim, target)));
    sum->second.add_independent(scatter.term(at, j));
  }
  for (std::int64_t i = first; i < end; ++i) {
    const Dims index = at.with(scatter.dim, i);
    if (const auto sum = sums.find(i); sum != sums.end()) {
      slice.put(index, sum->second);
    } else {
      slice.put(index, scatter.base ? scatter.base(index) : Num());
    }
  }
}

}  // namespace

Slicing scattered(const Scatter& scatter) {
  const std::int64_t length = length_along(scatter.shape, scatter.dim);
  const auto terms = static_cast<double>(scatter.terms);
  if (length <= kLargestSlice && std::min(length, scatter.terms) <= kMostScatteredSums) {
    return by_line(scatter.shape, scatter.dim, 4 * terms + length,
                   [=](const Dims& start, Slice& slice) { put_range(scatter, start, 0, length, slice); });
  }
  return by_slice({}, terms + 1, [=](const Dims& at, Slice& slice) {
    put_range(scatter, at, at[scatter.dim], at[scatter.dim] + 1, slice);
  });
}

void draw_indices(Draw& draw, const std::string& name, const Dims& shape, std::int64_t size) {
  const std::int64_t low = draw.chance(0.25) ? std::max<std::int64_t>(size - 2, 0) : 0;
  draw.input(name, shape, Fill::integers(low, size - 1), draw.chance(0.25) ? DType::i32 : DType::i64);
}

}  // namespace opdiff
