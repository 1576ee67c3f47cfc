#include "reference/order/ranking.hpp"

namespace opdiff {

std::uint64_t Ranking::key(const Dims& at, std::int64_t index) const {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  const double value = input(at.with(dim, index)).value;
  const auto magnitude = same_bits<std::uint64_t>(std::abs(value));
  const std::uint64_t rising = std::isnan(value) ? ~std::uint64_t{0}
                               : value < 0       ? kSign - magnitude
                                                 : kSign + magnitude;
  return descending ? ~rising : rising;
}

std::optional<std::int64_t> Ranking::chosen(const Dims& at, std::int64_t place, const Slice& slice) const {
  const std::optional<double> index = slice.chosen("indices", at.with(dim, place));
  if (!index) return std::nullopt;
  return 0 <= *index && *index < static_cast<double>(length()) ? static_cast<std::int64_t>(*index) : -1;
}

std::vector<std::int64_t> Ranking::line(const Dims& at, const Slice& slice) const {
  using Entry = std::pair<std::uint64_t, std::int64_t>;
  std::vector<Entry> best;  // A heap with the worst on top, since the line may be far longer than `count`.
  for (std::int64_t index = 0; index < length() && count > 0; ++index) {
    const Entry entry{key(at, index), index};
    if (std::ssize(best) == count) {
      if (best.front() < entry) continue;
      std::ranges::pop_heap(best);
      best.pop_back();
    }
    best.push_back(entry);
    std::ranges::push_heap(best);
  }
  std::ranges::sort(best);

  std::vector<Entry> theirs;
  for (std::int64_t place = 0; place < count && !stable; ++place) {
    const std::int64_t index = chosen(at, place, slice).value_or(-1);
    if (index >= 0) theirs.emplace_back(key(at, index), index);
  }
  std::vector<Entry> in_order = theirs;
  std::ranges::sort(in_order);
  const bool valid = std::ranges::adjacent_find(in_order) == in_order.end() &&
                     std::ranges::equal(sorted ? theirs : in_order, best, {}, &Entry::first, &Entry::first);
  std::vector<std::int64_t> indices;
  for (const Entry& entry : valid ? theirs : best) indices.push_back(entry.second);
  return indices;
}

std::int64_t Ranking::source(const Dims& at, const Slice& slice) const {
  // Finds the key at this place, 16 bits a pass. `skipped` ends as the number of its ties that come earlier.
  constexpr int kDigit = 16;
  std::uint64_t wanted = 0;
  std::int64_t skipped = at[dim];
  for (int shift = 64 - kDigit; shift >= 0; shift -= kDigit) {
    std::vector<std::int64_t> counts(1 << kDigit);
    for (std::int64_t index = 0; index < length(); ++index) {
      const std::uint64_t digits = key(at, index) >> shift;
      if (digits >> kDigit == wanted) ++counts[digits % counts.size()];
    }
    std::uint64_t digit = 0;
    while (skipped >= counts[digit]) skipped -= counts[digit++];
    wanted = wanted << kDigit | digit;
  }
  const std::int64_t theirs = stable ? -1 : chosen(at, at[dim], slice).value_or(-1);
  if (theirs >= 0 && key(at, theirs) == wanted) return theirs;
  std::int64_t index = 0;
  while (key(at, index) != wanted || skipped-- > 0) ++index;
  return index;
}

std::optional<std::int64_t> Ranking::place(const Dims& at, const Slice& slice) const {
  if (count == 0) return std::nullopt;
  // The backend's indices are judged as an output of their own.
  if (chosen(at, 0, slice)) {
    for (std::int64_t place = 0; place < count; ++place) {
      if (chosen(at, place, slice) == at[dim]) return place;
    }
    return std::nullopt;
  }
  const std::pair own{key(at, at[dim]), at[dim]};
  std::int64_t earlier = 0;
  for (std::int64_t index = 0; index < length() && earlier < count; ++index) {
    earlier += std::pair{key(at, index), index} < own ? 1 : 0;
  }
  return earlier < count ? std::optional(earlier) : std::nullopt;
}

}  // namespace opdiff
