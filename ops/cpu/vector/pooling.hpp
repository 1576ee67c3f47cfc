// Vector code for pooling, along the width.
#pragma once

#include <limits>

#include "ops/cpu/vector/resampling.hpp"
#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/pooling/avg_pool.hpp"
#include "ops/kernels/pooling/max_pool.hpp"

namespace opdiff::kernels {

/// Some neighbours along the width, whose windows are the first one's, each `step` further into the input.
struct AlikeWindows {
  static constexpr Index kMost = 128;
  PoolRow row;
  PoolWindow window;
  Index step, count;
};

/// The outputs whose windows lie whole within the input, and so differ only by `stride`.
inline Span inner_windows(const PoolAxis& axis) {
  const Index last_start = axis.input.value() - 1 + axis.padding - (axis.kernel - 1) * axis.dilation.value();
  if (axis.adaptive || last_start < axis.padding) return {0, 0};
  const Index first = axis.stride.divide(axis.padding + axis.stride.value() - 1);
  return {first, axis.stride.divide(last_start) + 1 - first};
}

/// If a line of rows runs along the width, calls `use(AlikeWindows)` for its inner windows, and the body for the rest.
template <class Body, class Use>
bool each_alike(const Body& body, const PoolRow& line, const PoolRow& strides, Index count, const Use& use) {
  const PoolWindows& windows = body.windows;
  const Span inner = inner_windows(windows.axes[2]);
  const Index first = greater(inner.first - windows.origin[2] - line[4], 0);
  const Index end = lesser(inner.first + inner.count - windows.origin[2] - line[4], count);
  if (strides[4] != 1 || end <= first) return false;
  for (Index start = first; start < end; start += AlikeWindows::kMost) {
    const PoolRow row = moved(line, strides, start);
    const PoolWindow window = windows.at(row);
    if (window.count[0] <= 0 || window.count[1] <= 0) return false;
    use(AlikeWindows{row, window, windows.axes[2].stride.value() * windows.strides[2],
                     lesser(AlikeWindows::kMost, end - start)});
  }
  for (Index i = first > 0 ? 0 : end; i < count; i = i + 1 == first ? end : i + 1) body(moved(line, strides, i));
  return true;
}

template <HasVectorCode T>
struct OwnLine<max_pool::Largest<T>> {
  static bool run(const max_pool::Largest<T>& body, const PoolRow& line, const PoolRow& strides, Index count) {
    // A tap is kept as an int, which is as wide as a value.
    if (body.pixel_strides[0] * body.windows.axes[0].input.value() > std::numeric_limits<int>::max()) return false;
    return each_alike(body, line, strides, count, [&](const AlikeWindows& some) {
      Acc<T> best[AlikeWindows::kMost];
      int best_tap[AlikeWindows::kMost] = {};
      simd::each(some.count, [&](Index i) { best[i] = -INFINITY; });
      body.windows.each_tap(some.window, body.pixel_strides, [&](Index offset, Index tap) {
        simd::each(some.count, [&](Index i) {
          const Acc<T> value = body.input[some.row[0] + offset + i * some.step];
          const bool wins = body.beats(value, best[i]);
          best_tap[i] = wins ? static_cast<int>(tap) : best_tap[i];
          best[i] = wins ? value : best[i];
        });
      });
      if (body.output != nullptr) {
        return simd::each(some.count, [&](Index i) { body.output[some.row[1] + i * strides[1]] = T(best[i]); });
      }
      const Index first = body.first_pixel(some.row);
      const Index stride = body.windows.axes[2].stride.value();
      simd::each(some.count,
                 [&](Index i) { body.pixels[some.row[1] + i * strides[1]] = first + i * stride + best_tap[i]; });
    });
  }
};

template <HasVectorCode T>
struct OwnLine<avg_pool::Average<T>> {
  static bool run(const avg_pool::Average<T>& body, const PoolRow& line, const PoolRow& strides, Index count) {
    return each_alike(body, line, strides, count, [&](const AlikeWindows& some) {
      Acc<T> sums[AlikeWindows::kMost] = {};
      body.windows.each_tap(some.window, {}, [&](Index offset, Index /*place*/) {
        simd::each(some.count, [&](Index i) { sums[i] += body.input[some.row[0] + offset + i * some.step]; });
      });
      const Acc<T> divisor = body.divisor_at(some.row);
      simd::each(some.count, [&](Index i) { body.output[some.row[1] + i * strides[1]] = T(sums[i] / divisor); });
    });
  }
};

}  // namespace opdiff::kernels
