// The reducers of `sum_into`.
#pragma once

#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {

template <class T>
struct Sum : Sums<Acc<T>> {
  using State = typename Sums<Acc<T>>::State;
  static constexpr Batching kBatching = packs_of<T>(8);
  const T* from;
  T* to;
  Acc<T> scale;

  bool takes(const Packing& packing) const { return packing.suits(from, 0); }
  template <class At>
  OPDIFF_HD void add(State& sum, const At& at) const {
    const auto x = load(from, at, 0);
    unrolled<kStepsIn<At>>([&](int i) { sum[0] += x[i]; });
  }
  OPDIFF_HD void finish(State& sum, const Offsets<2>& at) const { to[at[1]] = T(sum[0] * scale); }
};

/// Sums a pack's width of rows that lie side by side.
template <class T, int Width = kPackWidth<T>>
struct SumOfPacks : Sums<Acc<T>, Width> {
  using State = typename Sums<Acc<T>, Width>::State;
  static constexpr Batching kBatching{1, 8};
  const Pack<T, Width>* from;
  T* to;
  Index to_stride;
  Acc<T> scale;

  template <class At>
  OPDIFF_HD void add(State& sums, const At& at) const {
    const auto packs = load(from, at, 0);
    unrolled<kStepsIn<At> * Width>([&](int i) { sums[i % Width] += packs[i / Width][i % Width]; });
  }
  OPDIFF_HD void finish(State& sums, const Offsets<2>& at) const {
    unrolled<Width>([&](int row) { to[at[1] + row * to_stride] = T(sums[row] * scale); });
  }
};

}  // namespace opdiff::kernels
