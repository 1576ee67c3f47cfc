// The body that adds columns back into their image.
#pragma once

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

/// Solves pixel = tap * dilation + position * stride on one axis. It tries each value of the unknown with the coarser
/// step, so that few tries fail.
struct Copies {
  struct Unknown {
    Divisor step;
    Index count, stride;
  };
  Unknown coarse, fine;
  Index shift;

  OPDIFF_HD Index begin(Index pixel) const {
    const Index excess = pixel + shift - (fine.count - 1) * fine.step.value();
    return excess <= 0 ? 0 : coarse.step.divide(excess - 1) + 1;
  }
  OPDIFF_HD Index end(Index pixel) const {
    return pixel + shift < 0 ? 0 : lesser(coarse.step.divide(pixel + shift) + 1, coarse.count);
  }
  /// In the columns, or -1 if that try fails.
  OPDIFF_HD Index offset(Index pixel, Index attempt) const {
    const Index rest = pixel + shift - attempt * coarse.step.value();
    const Index steps = fine.step.divide(rest);
    return steps * fine.step.value() == rest ? attempt * coarse.stride + steps * fine.stride : -1;
  }
};

template <class T>
struct SumCopies {
  static constexpr int kFirstCoordinate = 2;
  T* image;
  const T* columns;
  Copies depth, height, width;
  bool adds;

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto held = load_or(adds ? image : nullptr, at, 0, 0);
    Acc<T> sums[kStepsIn<At>] = {};
    each_copy(first_of(at)[2], first_of(at)[3], first_of(at)[4], [&](Index offset) OPDIFF_INLINE {
      const auto copies = load(columns + offset, at, 1);
      unrolled<kStepsIn<At>>([&](int i) { sums[i] += copies[i]; });
    });
    store(image, at, 0, [&](int i) { return held[i] + sums[i]; });
  }

  template <class Use>
  OPDIFF_HD void each_copy(Index z, Index y, Index x, const Use& use) const {
    const Index x_begin = width.begin(x), x_end = width.end(x);
    if (x_begin >= x_end) return;  // As for most pixels, where the stride is longer than the window.
    const Index y_begin = height.begin(y), y_end = height.end(y), z_end = depth.end(z);
    for (Index i = depth.begin(z); i < z_end; ++i) {
      const Index plane = depth.offset(z, i);
      for (Index j = y_begin; plane >= 0 && j < y_end; ++j) {
        const Index line = height.offset(y, j);
        OPDIFF_ROLLED
        for (Index k = x_begin; line >= 0 && k < x_end; ++k) {
          const Index place = width.offset(x, k);
          if (place >= 0) use(plane + line + place);
        }
      }
    }
  }
};

}  // namespace opdiff::kernels
