// What the threads of a warp do together. All 32 must make each call.
#pragma once

#include "ops/cuda/device.hpp"

namespace opdiff::kernels::executor {

inline constexpr unsigned kWholeWarp = 0xffffffffU;

template <class T, class Shuffle>
__device__ __forceinline__ T shuffle_words(const T& value, const Shuffle& shuffle) {
  static_assert(sizeof(T) % sizeof(unsigned) == 0);
  constexpr int kWords = sizeof(T) / sizeof(unsigned);
  auto words = with_bits_of<std::array<unsigned, kWords>>(value);
  unrolled<kWords>([&](int i) { words[i] = shuffle(words[i]); });
  return with_bits_of<T>(words);
}

/// The value that `lane` gives.
template <class T>
__device__ __forceinline__ T from_lane(const T& value, int lane) {
  return shuffle_words(value, [&](unsigned word) { return __shfl_sync(kWholeWarp, word, lane); });
}

/// The value of the lane whose number differs in these bits.
template <class T>
__device__ __forceinline__ T from_partner(const T& value, int bits) {
  return shuffle_words(value, [&](unsigned word) { return __shfl_xor_sync(kWholeWarp, word, bits); });
}

/// The value of the lane so far below, or its own where there is none.
template <class T>
__device__ __forceinline__ T from_below(const T& value, int lanes) {
  return shuffle_words(value, [&](unsigned word) { return __shfl_up_sync(kWholeWarp, word, lanes); });
}

/// For a body that `for_each_by` runs.
struct Warp {
  static constexpr int kLanes = kWarp;

  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarp); }
  template <class T>
  __device__ static T from_lane(const T& value, int lane) {
    return executor::from_lane(value, lane);
  }
  template <class T>
  __device__ static T from_below(const T& value, int lanes) {
    return executor::from_below(value, lanes);
  }
  /// Calls `use(lane)` on all lanes, for each lane that is `chosen`, from the lowest up.
  template <class Use>
  __device__ static void each_chosen(bool chosen, const Use& use) {
    for (unsigned lanes = __ballot_sync(kWholeWarp, chosen); lanes != 0; lanes &= lanes - 1) {
      use(__ffs(static_cast<int>(lanes)) - 1);
    }
  }
};

}  // namespace opdiff::kernels::executor
