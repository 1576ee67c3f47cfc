// The taps of a stretch of outputs along the width, which are the same in every line of an image.
#pragma once

#include <vector>

#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels {

template <class A>
class TapMemo {
 public:
  struct Tap {
    Index offset;
    A weight;
  };

  /// Makes ready the outputs from `first` on, unless they have too many taps.
  template <class Axis>
  bool recall(const Axis& axis, Index stride, Index first, Index count) {
    constexpr std::size_t kMostTaps = 1 << 14;
    if (count > static_cast<Index>(kMostTaps)) return false;
    if (first == first_ && count == count_) return taps_.size() <= kMostTaps;
    first_ = first;
    count_ = count;
    taps_.clear();
    ends_.assign(1, 0);
    for (Index at = first; at < first + count && taps_.size() <= kMostTaps; ++at) {
      const auto taps = axis.taps(at);
      for (Index tap = 0; tap < taps.count() && taps_.size() <= kMostTaps; ++tap) {
        taps_.push_back({taps.index(tap) * stride, taps.template weight<A>(tap)});
      }
      ends_.push_back(taps_.size());
    }
    return taps_.size() <= kMostTaps;
  }

  /// Calls `use(offset, weight)` for the taps of the ith output in each of `rows`.
  template <class Use>
  void visit(Index i, const Use& use) const {
    for (const Tap& row : rows) {
      for (std::size_t tap = ends_[i]; tap < ends_[i + 1]; ++tap) {
        use(row.offset + taps_[tap].offset, row.weight * taps_[tap].weight);
      }
    }
  }

  std::vector<Tap> rows;  ///< The line's taps on the other axes.

 private:
  Index first_ = 0;
  Index count_ = 0;
  std::vector<Tap> taps_;
  std::vector<std::size_t> ends_;
};

}  // namespace opdiff::kernels
