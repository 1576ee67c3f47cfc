// For the screens of a sliding kernel: the pixel under each tap at each position, worked out once.
#pragma once

#include "harness/definition/screen.hpp"
#include "reference/convolution/sliding_kernel.hpp"

namespace opdiff {

class TapTable {
 public:
  /// Null if it would be too large.
  static std::shared_ptr<const TapTable> of(const SlidingKernel& sliding);
  explicit TapTable(const SlidingKernel& sliding);

  /// Some consecutive positions.
  struct Span {
    std::int64_t first;
    std::int64_t count;
  };

  /// Writes a row for each tap of `planes` planes of the image, from the plane `first` on. Padding is 0.
  void gather(const Tensor& image, std::int64_t first, std::int64_t planes, Span span, double* rows) const;
  /// The transpose of that: adds the rows onto their planes.
  void scatter(const double* rows, std::int64_t planes, Span span, double* image) const;
  void scatter(const float* rows, std::int64_t planes, Span span, float* image) const;

  /// How many of the table's entries are no padding: at each position, for each tap, and on each pixel.
  std::vector<std::int64_t> taps_by_position(Span span) const;
  std::vector<std::int64_t> positions_by_tap() const;
  std::vector<std::int64_t> taps_by_pixel() const;

  const std::int64_t taps;
  const std::int64_t positions;
  const std::int64_t pixels;

 private:
  const std::int32_t* row(std::int64_t tap, Span span) const { return &entries_[tap * positions + span.first]; }
  template <class T>
  void add_rows(const T* rows, std::int64_t planes, Span span, T* image) const;

  Scratch<std::int32_t> entries_;  // -1 for padding.
};

}  // namespace opdiff
