// Code for lines of the ops that resample, which finds the taps along the width once for many lines.
#pragma once

#include "ops/cpu/vector/tap_memo.hpp"
#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/resampling/resample.hpp"

namespace opdiff::kernels {

/// Makes the memo ready for a line, if that runs along the width and has few taps.
template <class A, class Axis>
bool recall_line(TapMemo<A>& memo, const Stencil<Axis>& stencil, const Offsets<5>& at, const Offsets<5>& strides,
                 Index count) {
  constexpr Index kMostRows = 256;
  if (strides[1] != 0 || strides[2] != 0 || strides[3] != 0 || strides[4] != 1) return false;
  const auto depth = stencil.axes[0].taps(at[2]);
  const auto height = stencil.axes[1].taps(at[3]);
  if (depth.count() > kMostRows || height.count() > kMostRows) return false;
  memo.rows.clear();
  for (Index z = 0; z < depth.count(); ++z) {
    for (Index y = 0; y < height.count(); ++y) {
      memo.rows.push_back({depth.index(z) * stencil.strides[0] + height.index(y) * stencil.strides[1],
                           depth.template weight<A>(z) * height.template weight<A>(y)});
    }
  }
  return memo.recall(stencil.axes[2], stencil.strides[2], at[4], count);
}

template <HasVectorCode T, class Axis>
struct OwnLine<Resample<T, Axis>> {
  TapMemo<Acc<T>> memo;

  bool run(const Resample<T, Axis>& body, const Offsets<5>& at, const Offsets<5>& strides, Index count) {
    if (!recall_line(memo, body.stencil, at, strides, count)) return false;
    for (Index i = 0; i < count; ++i) {
      body.blend(Offsets<2>{at[0] + i * strides[0], at[1]}, [&](const auto& use) { memo.visit(i, use); });
    }
    return true;
  }
};

template <HasVectorCode T, class Axis>
struct OwnLine<ResampleBack<T, Axis>> {
  TapMemo<Acc<T>> memo;

  bool run(const ResampleBack<T, Axis>& body, const Offsets<5>& at, const Offsets<5>& strides, Index count) {
    if (!recall_line(memo, body.stencil, at, strides, count)) return false;
    for (Index i = 0; i < count; ++i) {
      body.share_out(Offsets<2>{at[0] + i * strides[0], at[1]}, [&](const auto& use) { memo.visit(i, use); });
    }
    return true;
  }
};

}  // namespace opdiff::kernels
