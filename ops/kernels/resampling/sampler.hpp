// Sampling an image at points, and its gradients: the walks and the staging that the bodies need.
#pragma once

#include "ops/kernels/resampling/sampler_bodies.hpp"

namespace opdiff::kernels {

inline Index channel_lanes(const Tensor& image) {
  return kIsGpu && image.strides[1] == 1 && image.shape[1] >= kChannelLanes ? kChannelLanes : 1;
}

/// The strides of the last four operands.
struct SourceStrides {
  Sizes source, gradient, x, y;
};

/// The walk for an image and its samples, or for their gradients.
struct SamplerWalk {
  SamplerWalk(const Tensor& image, const Tensor& samples, const SourceStrides& from)
      : shape(samples.shape),
        strides{Sizes(shape.size(), 0),
                samples.strides,
                Sizes(shape.size(), 0),
                coordinate(samples.rank(), 1),
                from.source,
                from.gradient,
                from.x,
                from.y} {
    const Index lanes = channel_lanes(image);
    shape[1] = ceil_div(shape[1], kChannelBlock * lanes);
    shape.push_back(lanes);
    std::copy_n(image.strides.begin(), 2, strides[kImage].begin());
    for (Sizes& operand : strides) {
      operand.push_back(operand[1]);
      operand[1] *= kChannelBlock * lanes;
    }
    strides[kOrder] = contiguous_strides(shape);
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
    const Index lanes = channel_lanes(image);
    return {source, {image, sampling}, samples.shape[1], lanes, {lanes * samples.strides[1], lanes * image.strides[1]}};
  }

  /// Neighbouring points may lie anywhere in an image, so a GPU would use one element of each sector that it moves.
  /// Where most pixels are sampled, it pays to work on a copy whose channels lie side by side.
  bool wants_channels_last(const Tensor& image, const Tensor& samples) const {
    constexpr Index kFewestPixels = 64;
    return kIsGpu && image.shape[1] >= kChannelLanes && image.strides[1] != 1 &&
           element_count(pick(image.shape, axis_range(2, image.rank()))) >= kFewestPixels && image.count() > 0 &&
           image.count() <= lesser(2 * samples.count(), context.backend().limits().staging);
  }
  Tensor channels_last(const char* name, DLDataType type, const Sizes& shape) const {
    const Index rank = std::ssize(shape);
    return context.scratch(name, type, pick(shape, join(join({0}, axis_range(2, rank)), {1})))
        .arrange(join({0, rank - 1}, axis_range(1, rank - 1)));
  }
  Tensor staged(const Tensor& image) const { return channels_last("image", image.dtype, image.shape); }

  void sample(Tensor image, const Tensor& samples) const {
    if (wants_channels_last(image, samples)) {
      copy(context, staged(image), image);
      image = staged(image);
    }
    const SamplerWalk steps(image, samples, strides);
    for_each(context, walk(steps.shape, steps.strides),
             Interpolate<T, Source>{core(image, samples), image.data<T>(), samples.data<T>()}, {kCost});
  }

  void find_image_gradient(const Tensor& grad_image, const Tensor& upstream) const {
    if (wants_channels_last(grad_image, upstream)) {
      const Tensor sums = channels_last("image sums", acc_dtype(grad_image.dtype), grad_image.shape);
      spread(sums, upstream, sums, whole(sums.shape));
      return copy(context, grad_image, sums);
    }
    accumulate(context, grad_image, grad_image.strides[1],
               [&](const Tensor& sums, const Box& tile) { spread(grad_image, upstream, sums, tile); });
  }

  /// `sums` stands for that tile of the image's gradient.
  void spread(const Tensor& grad_image, const Tensor& upstream, const Tensor& sums, const Box& tile) const {
    fill(context, sums, 0);
    const Tensor planes = upstream.narrow(0, tile.start[0], tile.size[0]).narrow(1, tile.start[1], tile.size[1]);
    SpreadGradient<T, Source> body{core(grad_image, planes),
                                   planes.data<T>(),
                                   {grad_image, sums, tile},
                                   dot({tile.start[0], tile.start[1]}, grad_image.strides)};
    body.core.source.skip(tile.start[0] * strides.source[0]);
    const SamplerWalk steps(grad_image, planes, strides);
    for_each(context, walk(steps.shape, steps.strides), body,
             {kCost, element_count(pick(upstream.shape, axis_range(2, upstream.rank())))});
  }

  /// Sums over the channels, and over `axes` of the samples. It reads the copy that `sample` left, if there is one.
  void find_point_gradient(Tensor image, const Tensor& upstream, const Sizes& axes) const {
    if (wants_channels_last(image, upstream)) image = staged(image);
    const SamplerWalk steps(image, upstream, strides);
    reduce(context, steps.shape, join({1, upstream.rank()}, axes), steps.strides,
           PointGradient<T, Source>{core(image, upstream), image.data<T>(), upstream.data<T>()}, kCost);
  }
};

}  // namespace opdiff::kernels
