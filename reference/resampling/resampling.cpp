#include "reference/resampling/resampling.hpp"

#include <algorithm>
#include <cstdint>

namespace opdiff {
namespace {

bool is_power_of_two(long double x) {
  int exponent = 0;
  return std::frexp(x, &exponent) == 0.5L;
}

// The weights are continuous in the distance, so its bound only moves them by their steepest slope. A kernel may
// store one weight, and take the other from that.
Num linear_weight(const Num& distance) {
  const double one_rounding = (staged(distance).bound - distance.bound) / 2;
  return max(1 - without_bound(distance), 0).widened(distance.bound + one_rounding);
}

// Keys' cubic convolution kernel, with PyTorch's choice of its parameter.
Num cubic_weight(const Num& distance) {
  constexpr double kA = -0.75;
  constexpr double kSteepest = 1.35;
  const Num x = min(without_bound(distance), 2);
  const Num weight =
      x.value <= 1 ? ((kA + 2) * x - (kA + 3)) * x * x + 1 : ((kA * x - 5 * kA) * x + 8 * kA) * x - 4 * kA;
  return weight.widened(kSteepest * distance.bound);
}

}  // namespace

Num ResampledAxis::coordinate(std::int64_t output_pixel) const {
  const auto at = static_cast<long double>(output_pixel);
  if (mode == Mode::linear && input == output) return Num::within(at, 0);  // Whatever the factor, as in PyTorch.
  if (align_corners) return output == 1 ? Num() : Num(at) * (Num(input - 1) / Num(output - 1));
  const long double above = factor ? 1 : input;
  const long double below = factor.value_or(output);
  if (!is_nearest()) return (Num(at + 0.5L) * (Num(above) / Num(below))) - 0.5;

  // PyTorch finds the nearest pixel in f32 for every dtype. Its three or four roundings change nothing where the scale
  // is a power of two.
  const long double place = (mode == Mode::nearest ? at : at + 0.5L) * above / below;
  const bool exact = is_power_of_two(above / below) && at < 0x1p23;
  return Num::within(place, exact ? 0 : static_cast<double>(4 * format_of(DType::f32).roundoff * place));
}

std::int64_t ResampledAxis::first_at(std::int64_t least, int lean) const {
  std::int64_t low = 0;
  std::int64_t high = output;
  while (low < high) {
    const std::int64_t middle = low + (high - low) / 2;
    const Num place = coordinate(middle);
    if (place.precise() + lean * place.bound >= least) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

std::int64_t ResampledAxis::last_reader(std::int64_t input_pixel) const {
  const long double scale = factor.value_or(static_cast<double>(output) / input);
  return floor_of(std::min<long double>(output - 1, (input_pixel + 3) * scale));
}

std::vector<std::int64_t> ResampledAxis::sources(std::int64_t output_pixel) const {
  const Num place = coordinate(output_pixel);
  std::vector<std::int64_t> pixels;
  for (const long double x : {place.precise(), place.lower(), place.upper()}) {
    const std::int64_t pixel = std::min(floor_of(x), input - 1);
    if (std::ranges::count(pixels, pixel) == 0) pixels.push_back(pixel);
  }
  return pixels;
}

std::vector<PixelRange> ResampledAxis::copiers(std::int64_t input_pixel) const {
  const auto starts = [&](std::int64_t pixel) -> std::vector<std::int64_t> {
    if (pixel == input) return {output};
    std::vector<std::int64_t> found{first_at(pixel, 0)};
    for (std::int64_t start = first_at(pixel, 1), last = first_at(pixel, -1); start <= last; ++start) {
      if (start != found[0]) found.push_back(start);
    }
    return found;
  };
  const std::vector<std::int64_t> ends = starts(input_pixel + 1);
  std::vector<PixelRange> ranges;
  for (const std::int64_t first : starts(input_pixel)) {
    for (const std::int64_t end : ends) ranges.push_back({first, std::max(first, end)});
  }
  return ranges;
}

std::vector<WeightedPixel> ResampledAxis::taps(std::int64_t output_pixel) const {
  const Num place = mode == Mode::linear ? max(coordinate(output_pixel), 0) : coordinate(output_pixel);
  std::vector<WeightedPixel> taps;
  for (std::int64_t pixel = floor_of(place.lower()) - radius() + 1; pixel <= floor_of(place.upper()) + radius();
       ++pixel) {
    // The coordinate's fraction is exact, and the distance takes at most two roundings from there.
    const Num distance = Num::within(std::abs(place.precise() - pixel), place.bound + 2 * current_arithmetic.u);
    taps.push_back({std::clamp<std::int64_t>(pixel, 0, input - 1),
                    mode == Mode::linear ? linear_weight(distance) : cubic_weight(distance)});
  }
  return taps;
}

std::vector<WeightedPixel> ResampledAxis::readers(std::int64_t input_pixel) const {
  // A coordinate below 0 may be clamped there.
  const std::int64_t first = input_pixel <= radius() ? 0 : first_at(input_pixel - radius(), 1);
  const std::int64_t end = input_pixel == input - 1 ? output : first_at(input_pixel + radius(), -1);
  std::vector<WeightedPixel> readers;
  for (std::int64_t pixel = first; pixel < end; ++pixel) {
    for (const WeightedPixel& tap : taps(pixel)) {
      if (tap.index == input_pixel) readers.push_back({pixel, tap.weight});
    }
  }
  return readers;
}

}  // namespace opdiff
