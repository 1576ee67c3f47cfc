// Sampling an image at points, and its gradients, for any source of points: a stored grid or an affine map.
//
// A Source has the constant kAxes, `Point<kAxes> point(const SamplerStep&)`, and `skip(offset)` to start at a later
// batch entry. It also reduces the gradient of its points, as in reduce.hpp, but its `add` takes that gradient too.
#pragma once

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/taps.hpp"

namespace opdiff::kernels {

/// A step is one point and a block of channels, which share the work of finding its taps.
inline constexpr Index kChannelBlock = 16;

/// The walk is over [batch, channel blocks, the samples' spatial axes], with these operands.
enum SamplerOperand : std::size_t { kSamples, kImage, kFirstChannel, kSource, kSourceGradient, kX, kY, kOperands };
using SamplerStep = Offsets<kOperands>;

/// The strides of the last four operands.
struct SourceStrides {
  Sizes source, gradient, x, y;
};

template <class Source>
struct SamplerCore {
  Source source;
  Plane<Source::kAxes> plane;
  Index channels, image_stride, sample_stride;

  OPDIFF_HD Index block_length(const SamplerStep& at) const {
    return lesser(kChannelBlock, channels - at[kFirstChannel]);
  }
};

template <class T, class Source>
struct Interpolate {
  SamplerCore<Source> core;
  const T* image;
  T* samples;

  OPDIFF_HD void operator()(const SamplerStep& at) const {
    const auto taps = core.plane.template taps<Acc<T>>(core.source.point(at));
    for (Index channel = 0; channel < core.block_length(at); ++channel) {
      const Index origin = at[kImage] + channel * core.image_stride;
      Acc<T> sum = taps.start;
      OPDIFF_UNROLL
      for (int corner = 0; corner < taps.kCorners; ++corner) {
        if (taps.inside[corner]) sum += taps.weight(corner) * image[origin + taps.offset[corner]];
      }
      samples[at[kSamples] + channel * core.sample_stride] = T(sum);
    }
  }
};

template <class T, class Source>
struct SpreadGradient {
  SamplerCore<Source> core;
  const T* upstream;
  Scatter<Acc<T>> grad_image;
  Index first_plane;

  OPDIFF_HD void operator()(const SamplerStep& at) const {
    const auto taps = core.plane.template taps<Acc<T>>(core.source.point(at));
    for (Index channel = 0; channel < core.block_length(at); ++channel) {
      const Index origin = first_plane + at[kImage] + channel * core.image_stride;
      const Acc<T> gradient = upstream[at[kSamples] + channel * core.sample_stride];
      OPDIFF_UNROLL
      for (int corner = 0; corner < taps.kCorners; ++corner) {
        if (taps.inside[corner]) grad_image.add(origin + taps.offset[corner], taps.weight(corner) * gradient);
      }
    }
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
    for (Index channel = 0; channel < core.block_length(at); ++channel) {
      const Index origin = at[kImage] + channel * core.image_stride;
      const Acc<T> gradient = upstream[at[kSamples] + channel * core.sample_stride];
      OPDIFF_UNROLL
      for (int corner = 0; corner < taps.kCorners; ++corner) {
        if (!taps.inside[corner]) continue;
        const Acc<T> term = gradient * image[origin + taps.offset[corner]];
        OPDIFF_UNROLL
        for (int axis = 0; axis < Source::kAxes; ++axis) {
          by_pixel[axis] += (((corner >> axis) & 1) != 0 ? term : -term) * taps.weight(corner, axis);
        }
      }
    }
    Point<Source::kAxes> by_point;
    OPDIFF_UNROLL
    for (int axis = 0; axis < Source::kAxes; ++axis) by_point[axis] = taps.start + by_pixel[axis] * taps.slope[axis];
    core.source.add(state, at, by_point);
  }
};

/// The walk for an image and its samples, or for their gradients.
struct SamplerWalk {
  SamplerWalk(const Tensor& image, const Tensor& samples, const SourceStrides& from)
      : shape(samples.shape), strides{samples.strides, Sizes(shape.size(), 0), coordinate(samples.rank(), 1),
                                      from.source,     from.gradient,          from.x,
                                      from.y} {
    shape[1] = ceil_div(shape[1], kChannelBlock);
    std::copy_n(image.strides.begin(), 2, strides[kImage].begin());
    for (Sizes& operand : strides) operand[1] *= kChannelBlock;
  }

  Sizes shape;
  Sizes strides[kOperands];
};

template <class T, class Source>
struct Sampler {
  static constexpr Index kCost = kChannelBlock << Source::kAxes;

  const Context& context;
  Sampling sampling;
  Source source;
  SourceStrides strides;

  SamplerCore<Source> core(const Tensor& image, const Tensor& samples) const {
    return {source, {image, sampling}, samples.shape[1], image.strides[1], samples.strides[1]};
  }

  void sample(const Tensor& image, const Tensor& samples) const {
    const SamplerWalk steps(image, samples, strides);
    for_each(context, walk(steps.shape, steps.strides),
             Interpolate<T, Source>{core(image, samples), image.data<T>(), samples.data<T>()}, {kCost});
  }

  void find_image_gradient(const Tensor& grad_image, const Tensor& upstream) const {
    const Index points = element_count(pick(upstream.shape, axis_range(2, upstream.rank())));
    accumulate(context, grad_image, grad_image.strides[1], [&](const Tensor& sums, const Box& tile) {
      fill(context, sums, 0);
      const Tensor planes = upstream.narrow(0, tile.start[0], tile.size[0]).narrow(1, tile.start[1], tile.size[1]);
      SpreadGradient<T, Source> body{core(grad_image, planes),
                                     planes.data<T>(),
                                     {grad_image, sums, tile},
                                     dot({tile.start[0], tile.start[1]}, grad_image.strides)};
      body.core.source.skip(tile.start[0] * strides.source[0]);
      const SamplerWalk steps(grad_image, planes, strides);
      for_each(context, walk(steps.shape, steps.strides), body, {kCost, points});
    });
  }

  /// Sums over `axes` of the walk, which include the channels.
  void find_point_gradient(const Tensor& image, const Tensor& upstream, const Sizes& axes) const {
    const SamplerWalk steps(image, upstream, strides);
    reduce(context, steps.shape, axes, steps.strides,
           PointGradient<T, Source>{core(image, upstream), image.data<T>(), upstream.data<T>()}, kCost);
  }
};

}  // namespace opdiff::kernels
