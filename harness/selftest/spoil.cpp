#include "harness/selftest/spoil.hpp"

#include <algorithm>

namespace opdiff {
namespace {

// The last one of a tiling of the last two axes, so the smallest: it may be a single element.
void leave_last_tile(const Dims& shape, const std::vector<double>& stale, std::vector<double>& values) {
  constexpr std::int64_t kTile = 16;
  const std::int64_t columns = shape.rank() > 0 ? shape[-1] : 1;
  const std::int64_t rows = shape.rank() > 1 ? shape[-2] : 1;
  const std::int64_t matrix = std::ssize(values) - rows * columns;
  for (std::int64_t row = (rows - 1) / kTile * kTile; row < rows; ++row) {
    for (std::int64_t column = (columns - 1) / kTile * kTile; column < columns; ++column) {
      values[matrix + row * columns + column] = stale[matrix + row * columns + column];
    }
  }
}

}  // namespace

std::vector<double> spoiled(std::vector<double> values, const Output& output, Spoil spoil,
                            const SpoilSettings& settings) {
  if (values.empty()) return values;
  switch (spoil) {
    case Spoil::zeros:
      std::ranges::fill(values, 0);
      break;
    case Spoil::scaled:
      if (!is_float(output.dtype)) break;
      for (double& value : values) value = round_to(output.dtype, value * settings.factor);
      break;
    case Spoil::shifted:
      std::rotate(values.begin(), values.begin() + 1, values.end());
      break;
    case Spoil::stale_tile:
      leave_last_tile(output.shape, settings.stale, values);
      break;
  }
  return values;
}

}  // namespace opdiff
