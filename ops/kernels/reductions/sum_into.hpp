// The reducers of `sum_into`.
#pragma once

#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {

template <class To, class From>
struct Sum : Sums<Acc<To>> {
  using State = typename Sums<Acc<To>>::State;
  static constexpr Batching kBatching = packs_of<From>(8);
  const From* from;
  To* to;
  Acc<To> scale;

  bool takes(const Packing& packing) const { return packing.suits(from, 0); }
  template <class At>
  OPDIFF_HD void add(State& sum, const At& at) const {
    const auto x = load(from, at, 0);
    unrolled<kStepsIn<At>>([&](int i) { sum[0] += x[i]; });
  }
  OPDIFF_HD void finish(State& sum, const Offsets<2>& at) const { to[at[1]] = To(sum[0] * scale); }
};

/// Sums a pack's width of rows that lie side by side.
template <class To, class From, int Width = kPackWidth<From>>
struct SumOfPacks : Sums<Acc<To>, Width> {
  using State = typename Sums<Acc<To>, Width>::State;
  static constexpr Batching kBatching{1, 8};
  const Pack<From, Width>* from;
  To* to;
  Index to_stride;
  Acc<To> scale;

  template <class At>
  OPDIFF_HD void add(State& sums, const At& at) const {
    const auto packs = load(from, at, 0);
    unrolled<kStepsIn<At> * Width>([&](int i) { sums[i % Width] += packs[i / Width][i % Width]; });
  }
  OPDIFF_HD void finish(State& sums, const Offsets<2>& at) const {
    unrolled<Width>([&](int row) { to[at[1] + row * to_stride] = To(sums[row] * scale); });
  }
};

}  // namespace opdiff::kernels
