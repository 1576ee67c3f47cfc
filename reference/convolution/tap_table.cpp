#include "reference/convolution/tap_table.hpp"

namespace opdiff {

std::shared_ptr<const TapTable> TapTable::of(const SlidingKernel& sliding) {
  constexpr std::int64_t kMostTaps = 1 << 12;
  constexpr std::int64_t kMostEntries = 1 << 24;
  const std::int64_t taps = element_count(sliding.kernel);
  const bool fits = taps <= kMostTaps && element_count(sliding.positions) <= kMostEntries / taps &&
                    element_count(sliding.image) <= kLargestSlice;
  return fits ? std::make_shared<const TapTable>(sliding) : nullptr;
}

TapTable::TapTable(const SlidingKernel& sliding)
    : taps(element_count(sliding.kernel)),
      positions(element_count(sliding.positions)),
      pixels(element_count(sliding.image)),
      entries_(scratch<std::int32_t>(taps * positions)) {
  const int last = sliding.image.rank() - 1;
  std::int32_t* entry = entries_.get();
  for (const Dims& tap : Indices(sliding.kernel)) {
    for (const Dims& line : Indices(sliding.positions.part(0, last))) {
      std::int64_t start = 0;
      for (int axis = 0; axis < last && start >= 0; ++axis) {
        const std::int64_t at = sliding.coordinate(axis, line[axis], tap[axis]);
        start = 0 <= at && at < sliding.image[axis] ? (start + at) * sliding.image[axis + 1] : -1;
      }
      for (std::int64_t position = 0; position < sliding.positions[last]; ++position) {
        const std::int64_t at = sliding.coordinate(last, position, tap[last]);
        *entry++ = start >= 0 && 0 <= at && at < sliding.image[last] ? static_cast<std::int32_t>(start + at) : -1;
      }
    }
  }
}

void TapTable::gather(const Tensor& image, std::int64_t first, std::int64_t planes, Span span, double* rows) const {
  // Only the stretch of each plane that the span reaches is read. Its first slot holds the padding.
  auto lowest = static_cast<std::uint32_t>(pixels);
  std::int32_t highest = -1;
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    for (const std::int32_t pixel : std::span(row(tap, span), span.count)) {
      lowest = std::min(lowest, static_cast<std::uint32_t>(pixel));
      highest = std::max(highest, pixel);
    }
  }
  std::vector<std::int32_t> slots(taps * span.count);
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    std::transform(row(tap, span), row(tap, span) + span.count, &slots[tap * span.count],
                   [&](std::int32_t pixel) { return pixel < 0 ? 0 : pixel - static_cast<std::int32_t>(lowest) + 1; });
  }
  std::vector<double> stretch(1 + std::max<std::int64_t>(std::int64_t{highest} - lowest + 1, 0));
  for (std::int64_t plane = first; plane < first + planes; ++plane) {
    if (highest >= 0) image.operand().values_at(plane * pixels + lowest, 1, std::ssize(stretch) - 1, &stretch[1]);
    for (const std::int32_t slot : slots) *rows++ = stretch[slot];
  }
}

template <class T>
void TapTable::add_rows(const T* rows, std::int64_t planes, Span span, T* image) const {
  for (std::int64_t plane = 0; plane < planes; ++plane, image += pixels) {
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      for (const std::int32_t pixel : std::span(row(tap, span), span.count)) {
        if (pixel >= 0) image[pixel] += *rows;
        ++rows;
      }
    }
  }
}

void TapTable::scatter(const double* rows, std::int64_t planes, Span span, double* image) const {
  add_rows(rows, planes, span, image);
}

void TapTable::scatter(const float* rows, std::int64_t planes, Span span, float* image) const {
  add_rows(rows, planes, span, image);
}

std::vector<std::int64_t> TapTable::taps_by_position(Span span) const {
  std::vector<std::int64_t> counts(span.count);
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    for (std::int64_t i = 0; i < span.count; ++i) counts[i] += row(tap, span)[i] >= 0 ? 1 : 0;
  }
  return counts;
}

std::vector<std::int64_t> TapTable::positions_by_tap() const {
  std::vector<std::int64_t> counts(taps, positions);
  for (std::int64_t tap = 0; tap < taps; ++tap) counts[tap] -= std::count(row(tap, {}), row(tap, {}) + positions, -1);
  return counts;
}

std::vector<std::int64_t> TapTable::taps_by_pixel() const {
  std::vector<std::int64_t> counts(pixels);
  for (const std::int32_t pixel : std::span(entries_.get(), taps * positions)) {
    if (pixel >= 0) ++counts[pixel];
  }
  return counts;
}

}  // namespace opdiff
