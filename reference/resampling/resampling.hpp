// One axis of `interpolate`: where an output pixel lies in the input, and which input pixels it takes.
#pragma once

#include <optional>
#include <vector>

#include "harness/numerics/bounded.hpp"

namespace opdiff {

struct WeightedPixel {
  std::int64_t index;
  Num weight;
};

/// The pixels from `first` up to, but without, `end`.
struct PixelRange {
  std::int64_t first;
  std::int64_t end;
};

struct ResampledAxis {
  enum class Mode { nearest, nearest_exact, linear, cubic };

  Mode mode;
  bool align_corners;
  std::int64_t input;
  std::int64_t output;
  std::optional<double> factor;  ///< `scale_factor`, where it and not the ratio of the sizes places the pixels.

  bool is_nearest() const { return mode == Mode::nearest || mode == Mode::nearest_exact; }
  /// False where the axis is so long that the working type cannot place a pixel. Nothing below applies then.
  bool is_decidable(std::int64_t output_pixel) const { return coordinate(output_pixel).bound < 0.25; }
  /// About where an input pixel's last reader is.
  std::int64_t last_reader(std::int64_t input_pixel) const;

  /// For the nearest modes: the input pixels that a right kernel could copy, the exact one first.
  std::vector<std::int64_t> sources(std::int64_t output_pixel) const;
  /// The same, seen from the input: the ranges of output pixels that could copy it.
  std::vector<PixelRange> copiers(std::int64_t input_pixel) const;

  /// For the other modes: the input pixels that an output blends. At the border they repeat.
  std::vector<WeightedPixel> taps(std::int64_t output_pixel) const;
  /// The same, seen from the input: the output pixels that blend it.
  std::vector<WeightedPixel> readers(std::int64_t input_pixel) const;

 private:
  Num coordinate(std::int64_t output_pixel) const;
  std::int64_t radius() const { return mode == Mode::cubic ? 2 : 1; }
  /// The first output pixel whose coordinate, moved by `lean` times its bound, is at least `least`.
  std::int64_t first_at(std::int64_t least, int lean) const;
};

}  // namespace opdiff
