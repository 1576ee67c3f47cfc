// The bodies of average pooling.
#pragma once

#include "ops/kernels/pooling/pool.hpp"

namespace opdiff::kernels::avg_pool {

// One axis's factor of a window's divisor. As an axis for `resample`, it gathers the gradient.
struct Averaging {
  PoolAxis axis;
  bool counts_padding = false;
  Index fixed = 0;  // The factor, whatever the window, unless 0.

  OPDIFF_HD Index divisor(Index at) const {
    if (fixed != 0) return fixed;
    if (!counts_padding) return axis.window(at).count;
    return lesser(axis.kernel, axis.input.value() + 2 * axis.padding - at * axis.stride.value());
  }

  struct Holders {
    const Averaging& averaging;
    Span span;

    OPDIFF_HD Index count() const { return span.count; }
    OPDIFF_HD Index index(Index tap) const { return span.first + tap; }
    template <class A>
    OPDIFF_HD A weight(Index tap) const {
      return 1 / static_cast<A>(averaging.divisor(index(tap)));
    }
  };
  OPDIFF_HD Holders taps(Index at) const { return {*this, axis.holders(at)}; }
};

using Averagings = std::array<Averaging, kVolumeAxes>;

template <class T>
struct Average {
  static constexpr int kFirstCoordinate = 2;
  struct State {
    PoolWindow window;
    Acc<T> sum;
  };
  PoolWindows windows;
  Averagings averagings;
  const T* input;
  T* output;

  OPDIFF_HD State start(const PoolStep& row) const { return {windows.at(row), 0}; }
  OPDIFF_HD void add(State& state, const PoolStep& at) const {
    if (state.window.holds(at)) state.sum += static_cast<Acc<T>>(input[at[0] + state.window.shift]);
  }

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    Acc<T> sums[kStepsIn<At>] = {};
    windows.each_tap(windows.at(first_of(at)), {}, [&](Index offset, Index /*place*/) OPDIFF_INLINE {
      const auto values = load(input + offset, at, 0);
      unrolled<kStepsIn<At>>([&](int i) { sums[i] += values[i]; });
    });
    const Acc<T> divisor = divisor_at(first_of(at));
    store(output, at, 1, [&](int i) { return sums[i] / divisor; });
  }

  OPDIFF_HD void merge(State& state, const State& more) const { state.sum += more.sum; }
  OPDIFF_HD void finish(State& state, const PoolStep& row) const { output[row[1]] = T(state.sum / divisor_at(row)); }

  template <std::size_t N>
  OPDIFF_HD Acc<T> divisor_at(const Offsets<N>& row) const {
    Acc<T> divisor = 1;
    OPDIFF_UNROLL
    for (int axis = 0; axis < kVolumeAxes; ++axis) {
      divisor *= static_cast<Acc<T>>(averagings[axis].divisor(row[2 + axis]));
    }
    return divisor;
  }
};

}  // namespace opdiff::kernels::avg_pool
