#include "harness/compare/pattern.hpp"

#include "harness/compare/boundary_tracer.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kWorstKept = 8;
constexpr std::int64_t kHeatMapSide = 32;

std::int64_t row_length(const Dims& shape) { return shape.rank() == 0 ? 1 : shape[-1]; }

std::int64_t cell_of(std::int64_t index, std::int64_t size, int cells) {
  return static_cast<std::int64_t>(static_cast<long double>(index) * cells / size);
}

template <std::size_t Size>
void count_beyond(std::array<Pattern::Beyond, Size>& counts, std::uint32_t crossed, bool wrong) {
  for (std::size_t bit = 0; crossed != 0; ++bit, crossed >>= 1) {
    counts[bit].checked += crossed & 1;
    counts[bit].wrong += wrong ? crossed & 1 : 0;
  }
}

}  // namespace

Pattern::Pattern(const Output& judged, const Dims& memory_strides)
    : output(judged),
      strides(memory_strides),
      wrong_indices(output.shape.rank()),
      checked_indices(output.shape.rank()),
      histogram_(kHistogramEdges.size() + 1) {
  const std::int64_t columns = row_length(output.shape);
  heat_map_.columns = static_cast<int>(std::min(columns, kHeatMapSide));
  heat_map_.rows = static_cast<int>(std::min(element_count(output.shape) / columns, kHeatMapSide));
  heat_map_.checked.resize(heat_map_.rows * heat_map_.columns);
  heat_map_.wrong = heat_map_.checked;
}

void Pattern::add(std::span<const Element> elements) {
  const std::int64_t columns = row_length(output.shape);
  const std::int64_t rows = element_count(output.shape) / columns;
  for (const Element& element : elements) {
    if (!element.is_checked()) continue;
    ++checked;
    expected_zeros += element.expected.value == 0 ? 1 : 0;
    if (const double size = std::abs(element.expected.value); size > 0 && std::isfinite(size)) {
      sizes.add(size);
      squared_values_ += static_cast<long double>(size) * size;
    }
    const Dims index = unravel(element.position, output.shape);
    for (int axis = 0; axis < index.rank(); ++axis) checked_indices[axis].add(static_cast<double>(index[axis]));
    count_beyond(output_beyond, boundaries_crossed(output.dtype, dot(index, strides)), element.is_wrong());
    count_beyond(input_beyond, element.crossed, element.is_wrong());
    ++histogram_[std::ranges::lower_bound(kHistogramEdges, element.used) - kHistogramEdges.begin()];
    const std::int64_t cell = cell_of(element.position / columns, rows, heat_map_.rows) * heat_map_.columns +
                              cell_of(element.position % columns, columns, heat_map_.columns);
    ++heat_map_.checked[cell];
    narrow_explanations(element);
    if (element.is_wrong()) {
      ++heat_map_.wrong[cell];
      add_wrong(element, index);
    } else {
      last_right = std::max(last_right, element.position);
    }
  }
}

void Pattern::add_place(const Element& element, const Dims& index) {
  const Dims& shape = output.shape;
  first_wrong = std::min(first_wrong, element.position);
  std::int64_t depth = INT64_MAX;
  for (int back = 0; back < std::min(index.rank(), kBorderAxes); ++back) {
    const int axis = index.rank() - 1 - back;
    depth = std::min({depth, index[axis], shape[axis] - 1 - index[axis]});
    deepest[back] = std::max(deepest[back], depth);
    if (back < 2 && wrong > 0) varying_bits[back] |= index[axis] ^ static_cast<std::int64_t>(wrong_indices[axis].low);
  }
  for (int axis = 0; axis < index.rank(); ++axis) wrong_indices[axis].add(static_cast<double>(index[axis]));
  if (index.rank() >= 2 && cells_are_whole()) {
    ++wrong_in_cells[{element.position / (shape[-2] * shape[-1]), index[-2] / 8 * 8, index[-1] / 8 * 8}];
  }
}

void Pattern::add_wrong(const Element& element, const Dims& index) {
  add_place(element, index);
  ++wrong;

  const auto worse = [](const Element& a, const Element& b) {
    return a.used != b.used ? a.used > b.used : a.position < b.position;
  };
  if (worst.size() < kWorstKept || worse(element, worst.back())) {
    worst.insert(std::ranges::upper_bound(worst, element, worse), element);
    if (worst.size() > kWorstKept) worst.pop_back();
  }

  const double expected = element.expected.value;
  nans += std::isnan(element.actual) ? 1 : 0;
  infinities += std::isinf(element.actual) ? 1 : 0;
  lost_non_finite += !std::isfinite(expected) && std::isfinite(element.actual) ? 1 : 0;
  zeros += element.actual == 0 ? 1 : 0;
  if (element.actual == 0) largest_zeroed = std::max(largest_zeroed, std::abs(expected));
  const long double error = static_cast<long double>(element.actual) - expected;
  if (std::isfinite(expected)) squared_wrong_values_ += static_cast<long double>(expected) * expected;
  squared_errors_ += std::isfinite(error) ? error * error : HUGE_VALL;
  const double shortfall = std::copysign(1.0, expected) * (expected - element.actual);
  if (is_float(output.dtype) && std::isfinite(shortfall) && shortfall > 0 && element.actual != 0) {
    truncated += shortfall <= ulp(output.dtype, std::abs(expected)) + element.expected.bound ? 1 : 0;
  }
}

void Pattern::narrow_explanations(const Element& element) {
  const double expected = element.expected.value;
  const double actual = element.actual;
  const auto narrow = [](Range& range, double centre, double slack) {
    range = {std::max(range.low, centre - slack), std::min(range.high, centre + slack)};
  };
  if (!std::isfinite(expected) || !std::isfinite(actual)) {
    if (element.is_wrong()) factor = offset = Range();
    return;
  }
  const double rounding = is_float(output.dtype) ? ulp(output.dtype, std::abs(actual)) / 2 : 0;
  narrow(offset, actual - expected, element.expected.bound + rounding);
  if (std::abs(expected) > 2 * element.expected.bound) {
    const double ratio = actual / expected;
    narrow(factor, ratio,
           (2 * element.expected.bound * std::max(std::abs(ratio), 1.0) + rounding) / std::abs(expected));
  } else if (expected == 0 && element.is_wrong()) {
    factor = Range();
  }
}

double Pattern::density() const {
  double box = 1;
  for (const Range& range : wrong_indices) box *= range.high - range.low + 1;
  return static_cast<double>(wrong) / box;
}

double Pattern::relative_error() const {
  return squared_values_ == 0 ? HUGE_VAL : static_cast<double>(std::sqrt(squared_errors_ / squared_values_));
}

double Pattern::error_of_wrong() const {
  const long double usual = squared_values_ / std::max<std::int64_t>(checked - expected_zeros, 1);
  return static_cast<double>(std::sqrt(squared_errors_ / std::max(squared_wrong_values_, usual * wrong)));
}

void Pattern::describe(OutputResult& result) const {
  result.first_wrong = unravel(first_wrong, output.shape).to_vector();
  for (const Element& element : worst) {
    result.worst.push_back({unravel(element.position, output.shape).to_vector(), element.expected.value, element.actual,
                            element.expected.bound, limit_of(element.expected, output.dtype)});
  }
  result.histogram = histogram_;
  result.heat_map = heat_map_;
}

}  // namespace opdiff
