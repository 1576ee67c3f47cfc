// A team is the threads of a block that reduce one row, or one part of a row.
#pragma once

#include "ops/cuda/grid.hpp"
#include "ops/cuda/warp.hpp"
#include "ops/kernels/core/batch.hpp"

namespace opdiff::kernels::executor {

/// How a block is divided into teams. A team's threads differ in `lane_bits` bits of their number, above the lowest
/// `spacing_bits`. So they are neighbours, or else the teams interleave.
struct Formation {
  int lane_bits, spacing_bits;

  OPDIFF_HD int teams() const { return kBlockThreads >> lane_bits; }
  OPDIFF_HD bool spans_warps() const { return lane_bits > 0 && lane_bits + spacing_bits > kWarpBits; }
};

/// A Width or a number of Packs over 1 needs a reducer that takes batches. All of the block's threads must call `merge`
/// and `share` together.
template <int Width, int Packs>
class Team {
 public:
  __device__ Team(Formation formation, unsigned repeated, void* slots)
      : formation_(formation),
        thread_(static_cast<int>(threadIdx.x)),
        lane_((thread_ >> formation.spacing_bits) & (lanes() - 1)),
        repeated_(repeated),
        slots_(slots) {}

  __device__ int number() const {
    return formation_.spacing_bits == 0 ? thread_ >> formation_.lane_bits : thread_ & (spacing() - 1);
  }
  __device__ int lane() const { return lane_; }
  __device__ int lanes() const { return 1 << formation_.lane_bits; }

  template <std::size_t N, class Reducer>
  __device__ __forceinline__ void add(const Reducer& reducer, typename Reducer::State& state, const Walk<N>& terms,
                                      Index begin, Index end, const Offsets<N>& origin) const {
    visit(terms, begin, end, origin, [&](const auto& at) OPDIFF_INLINE { reducer.add(state, at); });
  }

  template <std::size_t N, class Reducer>
  __device__ __forceinline__ void apply(const Reducer& reducer, const typename Reducer::State& state,
                                        const Walk<N>& terms, Index begin, Index end, const Offsets<N>& origin) const {
    visit(terms, begin, end, origin, [&](const auto& at) OPDIFF_INLINE { reducer.apply(state, at); });
  }

  /// Leaves the team's total with lane 0: first within each warp, and then through shared memory.
  template <class State, class Reducer>
  __device__ __forceinline__ void merge(State& state, const Reducer& reducer) const {
    const int extent = spacing() * lanes();
    int distance = spacing();
    OPDIFF_ROLLED
    for (; distance < extent && distance < kWarp; distance *= 2) reducer.merge(state, from_partner(state, distance));
    if (distance == extent) return;
    auto* slots = static_cast<State*>(slots_);
    if (lane_ > 0 && (lane_ * spacing() & (distance - 1)) == 0) slots[thread_] = state;
    __syncthreads();
    OPDIFF_ROLLED
    for (int other = distance; lane_ == 0 && other < extent; other += distance) {
      reducer.merge(state, slots[thread_ + other]);
    }
  }

  /// Gives every lane the state of lane 0, whose slot `merge` leaves alone.
  template <class State>
  __device__ __forceinline__ void share(State& state) const {
    const int leader = thread_ - lane_ * spacing();
    if (formation_.spans_warps()) {
      auto* slots = static_cast<State*>(slots_);
      if (lane_ == 0) slots[thread_] = state;
      __syncthreads();
      state = slots[leader];
    } else {
      state = from_lane(state, leader % kWarp);
    }
  }

 private:
  __device__ int spacing() const { return 1 << formation_.spacing_bits; }

  /// Finds this lane's first term in each line, and steps from there by addition.
  template <std::size_t N, class Use>
  __device__ __forceinline__ void visit(const Walk<N>& terms, Index begin, Index end, const Offsets<N>& origin,
                                        const Use& use) const {
    constexpr Index kLongestStretch = Index{1} << 30;
    const int apart = lanes() * Width;
    const Offsets<N> hop = moved({}, terms.strides(0), apart);
    OPDIFF_ROLLED
    for (Index step = begin + lane_ * Width; step < end;) {
      Offsets<N> at = terms.at(step, origin);
      int left = static_cast<int>(lesser(lesser(end - step, terms.left_in_line(step)), kLongestStretch));
      step += (left + apart - 1) & -apart;
      const auto take = [&]<int Count>(std::integral_constant<int, Count>) OPDIFF_INLINE {
        OPDIFF_ROLLED
        for (; left > (Count - 1) * apart; left -= Count * apart, at = moved(at, hop, Count)) {
          use(Batch<N, Width, Count>{at, hop, repeated_});
        }
      };
      if constexpr (Packs > 1) take(std::integral_constant<int, Packs>());
      if constexpr (Packs > 4) take(std::integral_constant<int, Packs / 4>());
      OPDIFF_ROLLED
      for (; left > 0; left -= apart, at = moved(at, hop, 1)) {
        if constexpr (Width > 1) {
          use(Batch<N, Width, 1>{at, hop, repeated_});
        } else {
          use(at);
        }
      }
    }
  }

  Formation formation_;
  int thread_;
  int lane_;
  unsigned repeated_;
  void* slots_;
};

}  // namespace opdiff::kernels::executor
