// For kernels in which a block holds a whole row in its registers, and so reads it once.
#pragma once

#include "ops/cuda/grid.hpp"
#include "ops/cuda/warp.hpp"
#include "ops/kernels/core/batch.hpp"

namespace opdiff::kernels::executor {

inline constexpr int kMostRowThreads = 512;

/// A thread's Count columns of a row. A warp has one stretch of the row, in which its threads take turns at packs.
template <class T, int Count>
struct Columns {
  static constexpr int kCount = Count;
  static constexpr int kWidth = kPackWidth<T>;
  static constexpr int kPacks = Count / kWidth;

  int length;  ///< Of the row.

  /// Whether rows of this length are whole packs, fit a block, and leave few of its lanes idle.
  static bool suit(Index length) {
    return length % kWidth == 0 && Count * kWarp / 4 <= length && length <= Count * kMostRowThreads;
  }
  int threads() const { return static_cast<int>(ceil_div(length, Count * kWarp)) * kWarp; }

  /// Where this thread's first column is in the row, and how far column `i` is from that.
  __device__ static int start() {
    return static_cast<int>(threadIdx.x / kWarp * kWarp * Count) + Warp::lane() * kWidth;
  }
  __device__ static constexpr int distance(int i) { return i / kWidth * kWarp * kWidth + i % kWidth; }
  __device__ bool has(int i) const { return distance(i - i % kWidth) < length - start(); }

  /// Past the row's end they are `absent`.
  __device__ Loaded<T, kWidth, kPacks> load(const T* row, float absent = 0) const {
    Loaded<T, kWidth, kPacks> loaded;
    loaded.repeat(T(absent));
    row += start();
    unrolled<kPacks>([&](int pack) {
      if (has(pack * kWidth)) loaded.packs[pack] = load_pack<kWidth>(row + distance(pack * kWidth));
    });
    return loaded;
  }

  /// `To` is T, or a wider type.
  template <class To, class Function>
  __device__ void store(To* row, const Function& value) const {
    constexpr int kPiece = kPackWidth<To>;
    row += start();
    unrolled<Count / kPiece>([&](int piece) OPDIFF_INLINE {
      const int first = piece * kPiece;
      if (!has(first)) return;
      store_pack(row + distance(first), Pack<To, kPiece>::of([&](int i) OPDIFF_INLINE { return value(first + i); }));
    });
  }
};

/// Gives every thread of a block the same total. It lives in shared memory. A total takes only one barrier, so the
/// next one must use another Exchange.
struct Exchange {
  static constexpr int kMostWarps = kMostRowThreads / kWarp;
  float slots[2 * kMostWarps];

  __device__ __forceinline__ float sum(float own) {
    return total(own, 0, [](float a, float b) { return a + b; });
  }
  /// It passes over NaN.
  __device__ __forceinline__ float highest(float own) {
    return total(own, -INFINITY, [](float a, float b) { return std::fmax(a, b); });
  }

  /// For little more than the cost of one: the lower half of each warp adds the first, and the upper half the second.
  __device__ __forceinline__ void sums(float& first, float& second) {
    const auto plus = [](float a, float b) { return a + b; };
    const bool upper = Warp::lane() >= kMostWarps;
    const float own = (upper ? second : first) + from_partner(upper ? first : second, kMostWarps);
    const float both = of_halves(own, 0, plus);
    first = from_lane(both, 0);
    second = from_lane(both, kMostWarps);
  }

 private:
  template <class Merge>
  __device__ __forceinline__ float total(float own, float identity, const Merge& merge) {
    return of_halves(merge(own, from_partner(own, kMostWarps)), identity, merge);
  }

  /// The total over the lower halves of all warps, or over the upper ones.
  template <class Merge>
  __device__ __forceinline__ float of_halves(float value, float identity, const Merge& merge) {
    const auto over_half = [&] {
      unrolled<kWarpBits - 1>([&](int bit) { value = merge(value, from_partner(value, 1 << bit)); });
    };
    const int place = Warp::lane() % kMostWarps;
    over_half();
    if (place == 0) slots[Warp::lane() + threadIdx.x / kWarp] = value;
    __syncthreads();
    value = place * kWarp < static_cast<int>(blockDim.x) ? slots[Warp::lane()] : identity;
    over_half();
    return value;
  }
};

/// Whether a tensor's axes from `first` on are contiguous and start at a pack. An absent one is.
inline bool is_dense(const Tensor& tensor, Index first = 0) {
  const Sizes dense = contiguous_strides(tensor.shape);
  for (Index axis = first; tensor.address != nullptr && axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != dense[axis]) return false;
  }
  return is_aligned(tensor.address);
}

/// Calls `launch(Columns<T, Count>)` if rows of that dtype and length suit them. Returns whether they do.
template <int Count, class Launch>
bool visit_columns(DLDataType dtype, Index length, const Launch& launch) {
  bool suit = false;
  visit_float(dtype, [&]<class T>() {
    if constexpr (kPackWidth < T >> 1) {
      suit = Columns<T, Count>::suit(length);
      if (suit) launch(Columns<T, Count>{static_cast<int>(length)});
    }
  });
  return suit;
}

}  // namespace opdiff::kernels::executor
