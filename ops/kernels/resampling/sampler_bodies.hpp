// The bodies that sample an image and find its gradients, for any source of points: a stored grid or an affine map.
//
// A Source has the constant kAxes, `Point<kAxes> point(const SamplerStep&)`, and `skip(offset)` to start at a later
// batch entry. It also reduces the gradient of its points, as in reduce.hpp, but its `add` takes that gradient too.
#pragma once

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/resampling/taps.hpp"

namespace opdiff::kernels {

/// A step is one point and a block of channels, which share the work of finding its taps.
inline constexpr Index kChannelBlock = 16;

/// Where an image's channels lie side by side, so many of a GPU's threads take turns at them, and read whole sectors.
inline constexpr Index kChannelLanes = 8;

/// The walk is over [batch, channel blocks, the samples' spatial axes, lanes]. Its first operand only fixes that order.
enum SamplerOperand : std::size_t {
  kOrder,
  kSamples,
  kImage,
  kFirstChannel,
  kSource,
  kSourceGradient,
  kX,
  kY,
  kOperands
};
using SamplerStep = Offsets<kOperands>;

template <class Source>
struct SamplerCore {
  Source source;
  Plane<Source::kAxes> plane;
  Index channels, lanes;
  Offsets<2> hop;  ///< In the samples and the image, from one of a step's channels to the next.

  /// Calls `use(at)` with offsets in the samples and the image: a few channels at a time, and then singly.
  template <class Use>
  OPDIFF_HD void each_channel(const SamplerStep& step, const Use& use) const {
    constexpr int kAtOnce = Source::kAxes == 2 ? 4 : 2;
    Offsets<2> at{step[kSamples], step[kImage]};
    const auto apart = static_cast<int>(lanes);
    auto left = static_cast<int>(lesser(kChannelBlock * lanes, channels - step[kFirstChannel]));
    if constexpr (kIsGpu) {
      OPDIFF_ROLLED
      for (; left > (kAtOnce - 1) * apart; left -= kAtOnce * apart, at = moved(at, hop, kAtOnce)) {
        use(Batch<2, 1, kAtOnce>{at, hop});
      }
    }
    OPDIFF_ROLLED
    for (; left > 0; left -= apart, at = moved(at, hop, 1)) use(at);
  }
};

/// The pixels at each corner, or 0 outside the image. They are all asked for before any is used.
template <class T, class Taps, class At>
OPDIFF_HD auto load_corners(const T* image, const Taps& taps, const At& at) {
  std::array<decltype(load(image, at, 1)), Taps::kCorners> pixels{};
  unrolled<Taps::kCorners>([&](int corner) OPDIFF_INLINE {
    if (taps.inside[corner]) pixels[corner] = load(image + taps.offset[corner], at, 1);
  });
  return pixels;
}

template <class T, class Source>
struct Interpolate {
  SamplerCore<Source> core;
  const T* image;
  T* samples;

  OPDIFF_HD void operator()(const SamplerStep& step) const {
    const auto taps = core.plane.template taps<Acc<T>>(core.source.point(step));
    core.each_channel(step, [&](const auto& at) OPDIFF_INLINE {
      const auto pixels = load_corners(image, taps, at);
      store(samples, at, 0, [&](int i) OPDIFF_INLINE {
        Acc<T> sum = taps.start;
        unrolled<1 << Source::kAxes>([&](int corner) OPDIFF_INLINE { sum += taps.weight(corner) * pixels[corner][i]; });
        return sum;
      });
    });
  }
};

template <class T, class Source>
struct SpreadGradient {
  SamplerCore<Source> core;
  const T* upstream;
  Scatter<Acc<T>> grad_image;
  Index first_plane;

  OPDIFF_HD void operator()(const SamplerStep& step) const {
    const auto taps = core.plane.template taps<Acc<T>>(core.source.point(step));
    core.each_channel(step, [&]<class At>(const At& at) OPDIFF_INLINE {
      const auto g = load(upstream, at, 0);
      unrolled<1 << Source::kAxes>([&](int corner) OPDIFF_INLINE {
        if (!taps.inside[corner]) return;
        unrolled<kStepsIn<At>>([&](int i) OPDIFF_INLINE {
          grad_image.add(first_plane + offset_of(at, 1, i) + taps.offset[corner], taps.weight(corner) * g[i]);
        });
      });
    });
  }
};

template <class T, class Source>
struct PointGradient {
  using State = typename Source::State;
  SamplerCore<Source> core;
  const T* image;
  const T* upstream;

  OPDIFF_HD State start(const SamplerStep& at) const { return core.source.start(at); }
  OPDIFF_HD void merge(State& state, const State& more) const { core.source.merge(state, more); }
  OPDIFF_HD void finish(State& state, const SamplerStep& at) const { core.source.finish(state, at); }

  OPDIFF_HD void add(State& state, const SamplerStep& at) const {
    const auto taps = core.plane.template taps<Acc<T>>(core.source.point(at));
    Acc<T> by_pixel[Source::kAxes] = {};
    core.each_channel(at, [&]<class At>(const At& channels) OPDIFF_INLINE {
      const auto g = load(upstream, channels, 0);
      const auto pixels = load_corners(image, taps, channels);
      unrolled<1 << Source::kAxes>([&](int corner) OPDIFF_INLINE {
        if (!taps.inside[corner]) return;
        unrolled<Source::kAxes>([&](int axis) OPDIFF_INLINE {
          const Acc<T> slope = (((corner >> axis) & 1) != 0 ? 1 : -1) * taps.weight(corner, axis);
          unrolled<kStepsIn<At>>([&](int i) { by_pixel[axis] += g[i] * pixels[corner][i] * slope; });
        });
      });
    });
    Point<Source::kAxes> by_point;
    OPDIFF_UNROLL
    for (int axis = 0; axis < Source::kAxes; ++axis) by_point[axis] = taps.start + by_pixel[axis] * taps.slope[axis];
    core.source.add(state, at, by_point);
  }
};

}  // namespace opdiff::kernels
