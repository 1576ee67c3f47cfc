// From a point in [-1, 1]^D to the pixels around it and their weights. Points list their coordinates as x, y, z.
//
// Coordinates are doubles in every dtype: a float cannot name each pixel of an image over 2^24 wide.
#pragma once

#include <array>

#include "ops/kernels/core/tensor.hpp"

namespace opdiff::kernels {

template <int D>
using Point = std::array<double, D>;

enum class Padding { kZeros, kBorder, kReflection };

struct Sampling {
  bool nearest;
  Padding padding;
  bool align_corners;
};

/// A coordinate in pixels, and its derivative by the normalized one.
struct Place {
  double pixel;
  double slope;
};

template <class A>
OPDIFF_SHARED A remainder_of(A dividend, A divisor) {
  return std::fmod(dividend, divisor);
}

OPDIFF_HD Place locate(double normalized, Index size, const Sampling& sampling) {
  const auto last = static_cast<double>(size - 1);
  const double low = sampling.align_corners ? 0 : -0.5;
  const double extent = sampling.align_corners ? last : last + 1;
  Place place{(normalized + 1) / 2 * extent + low, extent / 2};
  if (sampling.padding == Padding::kZeros) return place;

  if (sampling.padding == Padding::kReflection) {
    if (extent == 0) return {0, 0};
    const double folded = remainder_of(std::fabs(place.pixel - low), 2 * extent);
    const bool returning = folded >= extent;
    if ((place.pixel < low) != returning) place.slope = -place.slope;
    place.pixel = low + (returning ? 2 * extent - folded : folded);
  }
  if (place.pixel <= 0) return {0, 0};
  if (place.pixel >= last) return {last, 0};
  return place;
}

/// The 2^D corners of the cell around a point. Bit i of a corner's number says that it is the upper one on axis i.
template <class A, int D>
struct Taps {
  static constexpr int kCorners = 1 << D;

  Index offset[kCorners];
  bool inside[kCorners];
  A share[D][2];
  A slope[D];
  A start;  ///< What a sum over the corners starts from: 0, or NaN if the point's weights are NaN.

  /// The product of the corner's shares on every axis but `except`.
  OPDIFF_HD A weight(int corner, int except = -1) const {
    A product = 1;
    OPDIFF_UNROLL
    for (int axis = 0; axis < D; ++axis) product *= axis == except ? 1 : share[axis][(corner >> axis) & 1];
    return product;
  }
};

/// The spatial axes of an image.
template <int D>
struct Plane {
  Plane(const Tensor& image, const Sampling& how) : sampling(how) {
    for (int axis = 0; axis < D; ++axis) {
      size[axis] = image.shape.end()[-1 - axis];
      stride[axis] = image.strides.end()[-1 - axis];
    }
  }

  template <class A>
  OPDIFF_HD Taps<A, D> taps(const Point<D>& point) const {
    Taps<A, D> taps{};
    Index below[D];
    OPDIFF_UNROLL
    for (int axis = 0; axis < D; ++axis) {
      const Place place = locate(point[axis], size[axis], sampling);
      const double floor = sampling.nearest ? std::rint(place.pixel) : std::floor(place.pixel);
      // Only a coordinate near the image may become an integer. NaN is not near.
      const bool near = floor >= -1 && floor < static_cast<double>(size[axis]);
      const double fraction = near && !sampling.nearest ? place.pixel - floor : 0;
      below[axis] = near ? static_cast<Index>(floor) : -2;
      taps.share[axis][0] = static_cast<A>(1 - fraction);
      taps.share[axis][1] = static_cast<A>(fraction);
      taps.slope[axis] = static_cast<A>(place.slope);
      if (std::isnan(place.pixel) && !sampling.nearest) taps.start = static_cast<A>(place.pixel);
    }
    OPDIFF_UNROLL
    for (int corner = 0; corner < taps.kCorners; ++corner) {
      taps.inside[corner] = corner == 0 || !sampling.nearest;
      OPDIFF_UNROLL
      for (int axis = 0; axis < D; ++axis) {
        const Index pixel = below[axis] + ((corner >> axis) & 1);
        taps.inside[corner] = taps.inside[corner] && within(pixel, size[axis]);
        taps.offset[corner] += pixel * stride[axis];
      }
    }
    return taps;
  }

  Sampling sampling;
  Index size[D], stride[D];
};

}  // namespace opdiff::kernels
