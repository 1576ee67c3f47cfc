// The bodies of max pooling.
#pragma once

#include "ops/kernels/pooling/pool.hpp"

namespace opdiff::kernels::max_pool {

inline constexpr Index kNowhere = -1;

template <class T>
struct Largest {
  static constexpr int kFirstCoordinate = 2;
  struct State {
    PoolWindow window;
    Acc<T> value;
    Index tap;  // Counted as the input's pixels are, in row-major order. The first of equal values wins.
  };
  PoolWindows windows;
  std::array<Index, kVolumeAxes> pixel_strides;
  const T* input;
  T* output;      // Null in the backward pass,
  Index* pixels;  // and this in the forward one.

  OPDIFF_HD State start(const PoolStep& row) const { return {windows.at(row), -INFINITY, kNowhere}; }
  OPDIFF_HD void add(State& state, const PoolStep& at) const {
    if (!state.window.holds(at)) return;
    Index tap = 0;
    OPDIFF_UNROLL
    for (int axis = 0; axis < kVolumeAxes; ++axis) {
      tap += at[5 + axis] * windows.axes[axis].dilation.value() * pixel_strides[axis];
    }
    offer(state, static_cast<Acc<T>>(input[at[0] + state.window.shift]), tap);
  }

  // For taps that come in order, so that the first of equal values, or the first NaN, stays.
  static OPDIFF_HD bool beats(Acc<T> value, Acc<T> best) { return !(value <= best) & !std::isnan(best); }

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const PoolWindow window = windows.at(first_of(at));
    Acc<T> best[kStepsIn<At>];
    Index best_tap[kStepsIn<At>] = {};
    unrolled<kStepsIn<At>>([&](int i) { best[i] = -INFINITY; });
    windows.each_tap(window, pixel_strides, [&](Index offset, Index tap) OPDIFF_INLINE {
      const auto values = load(input + offset, at, 0);
      unrolled<kStepsIn<At>>([&](int i) {
        const bool wins = beats(values[i], best[i]);
        best_tap[i] = wins ? tap : best_tap[i];
        best[i] = wins ? values[i] : best[i];
      });
    });
    if (output != nullptr) return store(output, at, 1, [&](int i) { return best[i]; });
    const bool is_empty = window.count[0] <= 0 || window.count[1] <= 0 || window.count[2] <= 0;
    const Index first = first_pixel(first_of(at));
    store(pixels, at, 1, [&](int i) { return is_empty ? kNowhere : first + best_tap[i]; });
  }

  OPDIFF_HD void merge(State& state, const State& more) const {
    if (more.tap != kNowhere) offer(state, more.value, more.tap);
  }
  static OPDIFF_HD void offer(State& state, Acc<T> value, Index tap) {
    const bool is_nan = std::isnan(value);
    const bool had_nan = std::isnan(state.value);
    const bool ties = value == state.value || (is_nan && had_nan);
    const bool wins = ties ? !within(state.tap, tap) : is_nan || value > state.value;
    state.value = wins ? value : state.value;
    state.tap = wins ? tap : state.tap;
  }
  OPDIFF_HD void finish(State& state, const PoolStep& row) const {
    if (output != nullptr) {
      output[row[1]] = T(state.value);
      return;
    }
    pixels[row[1]] = state.tap == kNowhere ? kNowhere : first_pixel(row) + state.tap;
  }
  template <std::size_t N>
  OPDIFF_HD Index first_pixel(const Offsets<N>& row) const {
    Index pixel = 0;
    OPDIFF_UNROLL
    for (int axis = 0; axis < kVolumeAxes; ++axis) {
      pixel += windows.axes[axis].window(windows.origin[axis] + row[2 + axis]).first * pixel_strides[axis];
    }
    return pixel;
  }
};

template <class T>
struct Route {
  static constexpr int kFirstCoordinate = 3;
  const Index* pixels;
  const T* upstream;
  Scatter<Acc<T>> sums;
  Index first_volume;

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto pixel = load(pixels, at, 0);
    const auto g = load(upstream, at, 1);
    unrolled<kStepsIn<At>>([&](int i) OPDIFF_INLINE {
      if (pixel[i] != kNowhere) sums.add(first_volume + offset_of(at, 2, i) + pixel[i], g[i]);
    });
  }
};

}  // namespace opdiff::kernels::max_pool
