// Vector code for local_response_norm, along the pixels of one channel.
#pragma once

#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/norms/local_response_norm.hpp"

namespace opdiff::kernels {

namespace lrn {

/// The pixels that are taken at once.
inline constexpr Index kStretch = 256;

/// Calls `use(i, scale)` for `count` pixels that lie side by side.
template <class T, class Use>
void each_scale(const Neighbourhood<T>& near, Index offset, Index channel, Index count, const Use& use) {
  using A = Acc<T>;
  const Index last = lesser(near.after, near.channels - 1 - channel);
  for (Index first = 0; first < count; first += kStretch) {
    const Index length = lesser(kStretch, count - first);
    A squares[kStretch] = {};
    for (Index step = -lesser(near.before, channel); step <= last; ++step) {
      const T* line = near.input + offset + first + step * near.channel_stride;
      simd::each(length, [&](Index i) { squares[i] += static_cast<A>(line[i]) * static_cast<A>(line[i]); });
    }
    simd::each(length, [&](Index i) { use(first + i, near.k + near.alpha_per_channel * squares[i]); });
  }
}

}  // namespace lrn

template <HasVectorCode T>
struct OwnLine<lrn::Normalize<T>> {
  static bool run(const lrn::Normalize<T>& body, const Offsets<3>& at, const Offsets<3>& strides, Index count) {
    constexpr Offsets<3> kDense{1, 1, 0};
    if (strides != kDense) return false;
    each_scale(body.near, at[1], at[2], count, [&](Index i, Acc<T> scale) { body.put(moved(at, kDense, i), &scale); });
    return true;
  }
};

template <HasVectorCode T>
struct OwnLine<lrn::ShareOut<T>> {
  static bool run(const lrn::ShareOut<T>& body, const Offsets<4>& at, const Offsets<4>& strides, Index count) {
    constexpr Offsets<4> kDense{1, 1, 1, 0};
    if (strides != kDense) return false;
    each_scale(body.near, at[1], body.first_channel + at[3], count,
               [&](Index i, Acc<T> scale) { body.put(moved(at, kDense, i), &scale); });
    return true;
  }
};

template <HasVectorCode T>
struct OwnLine<lrn::Collect<T>> {
  static bool run(const lrn::Collect<T>& body, const Offsets<4>& at, const Offsets<4>& strides, Index count) {
    constexpr Offsets<4> kDense{1, 1, 1, 0};
    if (strides != kDense) return false;
    for (Index first = 0; first < count; first += lrn::kStretch) {
      const Index length = lesser(lrn::kStretch, count - first);
      Acc<T> sums[lrn::kStretch] = {};
      body.each_giver(at[3], [&](const Acc<T>* giver) {
        simd::each(length, [&](Index i) { sums[i] += giver[at[2] + first + i]; });
      });
      simd::each(length, [&](Index i) { body.put(moved(at, kDense, first + i), sums + i); });
    }
    return true;
  }
};

}  // namespace opdiff::kernels
