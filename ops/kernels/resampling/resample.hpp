// Kernels for ops that treat each of up to three axes on its own: interpolation, padding and average pooling.
//
//   struct Axis {                                    // `Axis{}` leaves an axis of size 1 as it is.
//     OPDIFF_HD Taps taps(Index output) const;       // The elements that one output reads along this axis:
//   };                                               // count(), index(tap) and weight<A>(tap).
#pragma once

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

inline constexpr int kVolumeAxes = 3;

/// A view as [batch, channels, depth, height, width], of a tensor whose last `axes` axes are spatial.
inline Tensor as_volumes(const Tensor& tensor, Index axes) {
  return tensor.unsqueeze(tensor.rank() - axes, kVolumeAxes - axes).unsqueeze(0, 2 + axes - tensor.rank());
}

inline Index volume_of(const Sizes& shape) { return shape[2] * shape[3] * shape[4]; }

/// Those of the tile's batches and channels, whole.
inline Box volumes_of(const Box& tile, const Sizes& shape) {
  return {{tile.start[0], tile.start[1], 0, 0, 0}, {tile.size[0], tile.size[1], shape[2], shape[3], shape[4]}};
}

struct OneTap {
  Index source;

  OPDIFF_HD Index count() const { return 1; }
  OPDIFF_HD Index index(Index /*tap*/) const { return source; }
  template <class A>
  OPDIFF_HD A weight(Index /*tap*/) const {
    return 1;
  }
};

template <class Axis>
struct Stencil {
  std::array<Axis, kVolumeAxes> axes;
  std::array<Index, kVolumeAxes> strides;  ///< Of the tensor that the taps index.

  /// Calls `use(offset, weight)` for each tap, from the start of its volume. `at` is as `walk_volumes` gives it.
  template <class A, class Use>
  OPDIFF_HD void visit(const Offsets<5>& at, const Use& use) const {
    const auto depth = axes[0].taps(at[2]);
    const auto height = axes[1].taps(at[3]);
    const auto width = axes[2].taps(at[4]);
    for (Index z = 0; z < depth.count(); ++z) {
      for (Index y = 0; y < height.count(); ++y) {
        const Index row = depth.index(z) * strides[0] + height.index(y) * strides[1];
        const A weight = depth.template weight<A>(z) * height.template weight<A>(y);
        OPDIFF_ROLLED
        for (Index x = 0; x < width.count(); ++x) {
          use(row + width.index(x) * strides[2], weight * width.template weight<A>(x));
        }
      }
    }
  }
};

/// Over `outputs`, giving its offset, that of the same batch and channel in `tapped`, and the three coordinates.
inline Walk<5> walk_volumes(const Tensor& outputs, const Tensor& tapped) {
  return walk(outputs.shape, {outputs.strides,
                              {tapped.strides[0], tapped.strides[1], 0, 0, 0},
                              coordinate(5, 2),
                              coordinate(5, 3),
                              coordinate(5, 4)});
}

template <class T, class Axis>
struct Resample {
  static constexpr int kFirstCoordinate = 2;
  Stencil<Axis> stencil;
  const T* from;
  T* to;

  /// `each_tap(use)` calls `use(offset, weight)`.
  template <class At, class EachTap>
  OPDIFF_HD void blend(const At& at, const EachTap& each_tap) const {
    Acc<T> sums[kStepsIn<At>];
    unrolled<kStepsIn<At>>([&](int i) { sums[i] = -0.0F; });  // The identity of addition: a copied -0 stays one.
    each_tap([&](Index offset, Acc<T> weight) OPDIFF_INLINE {
      const auto x = load(from + offset, at, 1);
      unrolled<kStepsIn<At>>([&](int i) { sums[i] += weight * x[i]; });
    });
    store(to, at, 0, [&](int i) { return sums[i]; });
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    blend(at, [&](const auto& use) OPDIFF_INLINE { stencil.template visit<Acc<T>>(first_of(at), use); });
  }
};

template <class T, class Axis>
struct ResampleBack {
  static constexpr int kFirstCoordinate = 2;
  Stencil<Axis> stencil;
  const T* upstream;
  Scatter<Acc<T>> sums;
  Index first_volume;

  template <class At, class EachTap>
  OPDIFF_HD void share_out(const At& at, const EachTap& each_tap) const {
    const auto g = load(upstream, at, 0);
    each_tap([&](Index offset, Acc<T> weight) OPDIFF_INLINE {
      unrolled<kStepsIn<At>>(
          [&](int i) OPDIFF_INLINE { sums.add(first_volume + offset_of(at, 1, i) + offset, weight * g[i]); });
    });
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    share_out(at, [&](const auto& use) OPDIFF_INLINE { stencil.template visit<Acc<T>>(first_of(at), use); });
  }
};

/// Each element of `to` is the weighted sum of its taps in `from`. Both are views from `as_volumes`.
template <class Axis>
void resample(const Context& context, const std::array<Axis, kVolumeAxes>& axes, const Tensor& to, const Tensor& from) {
  const Stencil<Axis> stencil{axes, {from.strides[2], from.strides[3], from.strides[4]}};
  visit_float(to.dtype, [&]<class T>() {
    for_each(context, walk_volumes(to, from), Resample<T, Axis>{stencil, from.data<T>(), to.data<T>()}, {8});
  });
}

/// The gradient of `resample`.
template <class Axis>
void resample_back(const Context& context, const std::array<Axis, kVolumeAxes>& axes, const Tensor& gradient,
                   const Tensor& upstream) {
  const Stencil<Axis> stencil{axes, {gradient.strides[2], gradient.strides[3], gradient.strides[4]}};
  accumulate(context, gradient, volume_of(gradient.shape), [&](const Tensor& sums, const Box& tile) {
    fill(context, sums, 0);
    const Box volumes = volumes_of(tile, upstream.shape);
    const Tensor part = upstream.slice(volumes);
    visit_float(gradient.dtype, [&]<class T>() {
      const ResampleBack<T, Axis> body{
          stencil, part.data<T>(), {gradient, sums, tile}, dot(volumes.start, gradient.strides)};
      for_each(context, walk_volumes(part, gradient), body, {8, volume_of(part.shape)});
    });
  });
}

}  // namespace opdiff::kernels
