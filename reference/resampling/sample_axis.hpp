// Where a sampler's coordinate, which runs from -1 to 1 over an image, falls among the pixels of one axis.
#pragma once

#include <cstdint>

#include "harness/numerics/bounded.hpp"

namespace opdiff {

struct SampleRule {
  enum class Padding : std::uint8_t { zeros, border, reflection };

  bool nearest = false;
  Padding padding = Padding::zeros;
  bool align_corners = false;
};

/// The coordinate has a bound, so each question has a range of right answers.
struct SampleAxis {
  /// Both ends are included, and may lie outside the image.
  struct Range {
    std::int64_t first = 0;
    std::int64_t last = 0;
  };

  /// Kernels differ on a coordinate that is not finite, or that rounding can move by several pixels.
  bool lost = false;
  bool nearest = false;
  Num x;  ///< In pixels, after the padding.
  /// The slope of x in the coordinate is `scale` times one of those that are possible among +1, -1 and 0.
  double scale = 0;
  bool may_rise = true;
  bool may_fall = false;
  bool may_be_flat = false;

  static SampleAxis locate(const Num& coordinate, std::int64_t size, const SampleRule& rule);

  /// The pixels that a kernel may read, some of them with a weight of 0.
  Range pixels() const;
  Num weight(std::int64_t pixel) const;
  /// The values that floor(x) may take.
  Range cells() const;
};

}  // namespace opdiff
