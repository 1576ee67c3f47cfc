// Vector code for im2col and col2im, along a row of the image.
#pragma once

#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/convolution/fold.hpp"
#include "ops/kernels/convolution/unfold.hpp"

namespace opdiff::kernels {

/// The pixels come between two stretches of padding.
template <class Column, HasVectorCode T>
struct OwnLine<Unfold<Column, T>> {
  static bool run(const Unfold<Column, T>& body, const Offsets<5>& at, const Offsets<5>& strides, Index count) {
    if (strides[0] != 1 || strides[2] != 0 || strides[3] != 0 || strides[4] <= 0) return false;
    const auto steps_below = [&](Index pixel) {
      const Index distance = greater(pixel - body.first[2] - at[4], 0);
      return lesser(strides[4] == 1 ? distance : ceil_div(distance, strides[4]), count);
    };
    const bool inside = within(body.first[0] + at[2], body.size[0]) && within(body.first[1] + at[3], body.size[1]);
    const Index begin = inside ? steps_below(0) : count;
    const Index end = inside ? steps_below(body.size[2]) : count;
    Column* const to = body.columns + at[0];
    for (Index i = 0; i < begin; ++i) to[i] = Column(0.0F);
    simd::each(end - begin,
               [&](Index i) { to[begin + i] = Column(body.image[body.corner + at[1] + (begin + i) * strides[1]]); });
    for (Index i = end; i < count; ++i) to[i] = Column(0.0F);
    return true;
  }
};

/// Each row of the columns that reaches the image's row is added whole.
template <HasVectorCode T>
struct OwnLine<SumCopies<T>> {
  static bool run(const SumCopies<T>& body, const Offsets<5>& at, const Offsets<5>& strides, Index count) {
    constexpr Index kLongest = 512;
    if (strides[1] != 0 || strides[2] != 0 || strides[3] != 0 || strides[4] != 1) return false;
    Acc<T> sums[kLongest];
    for (Index done = 0; done < count; done += kLongest) {
      const Index length = lesser(kLongest, count - done);
      simd::each(length, [&](Index i) { sums[i] = 0; });
      for (Index i = body.depth.begin(at[2]); i < body.depth.end(at[2]); ++i) {
        const Index plane = body.depth.offset(at[2], i);
        for (Index j = body.height.begin(at[3]); plane >= 0 && j < body.height.end(at[3]); ++j) {
          const Index row = body.height.offset(at[3], j);
          if (row >= 0) add_row(body.width, body.columns + at[1] + plane + row, at[4] + done, length, sums);
        }
      }
      T* const to = body.image + at[0] + done * strides[0];
      simd::each(length, [&](Index i) { to[i * strides[0]] = T(body.adds ? to[i * strides[0]] + sums[i] : sums[i]); });
    }
    return true;
  }

  static void add_row(const Copies& width, const T* row, Index x, Index length, Acc<T>* sums) {
    // The inner loop takes the unknown that has more values.
    const bool coarse_inside = width.coarse.count > width.fine.count;
    const Copies::Unknown& inner = coarse_inside ? width.coarse : width.fine;
    const Copies::Unknown& outer = coarse_inside ? width.fine : width.coarse;
    const Index step = inner.step.value();
    for (Index k = 0; k < outer.count; ++k) {
      const Index place = k * outer.step.value() - width.shift - x;  // In `sums`, of the inner unknown's first value.
      if (place >= length) break;
      const Index begin = place < 0 ? inner.step.divide(-place - 1) + 1 : 0;
      const Index end = lesser(inner.step.divide(length - 1 - place) + 1, inner.count);
      simd::each(end - begin, [&](Index i) {
        sums[place + (begin + i) * step] += row[k * outer.stride + (begin + i) * inner.stride];
      });
    }
  }
};

}  // namespace opdiff::kernels
