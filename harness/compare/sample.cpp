#include "harness/compare/sample.hpp"

#include "harness/compare/boundary_tracer.hpp"
#include "harness/compare/find_reader.hpp"

namespace opdiff {
namespace {

// In terms, as kCheckedWhole is.
constexpr double kCostliestSlice = 0x1p28;
constexpr double kSampleBudget = 0x1p26;
constexpr double kCostOfAnElement = 3;  // To fetch it and compare it.
constexpr std::int64_t kMostSampled = 1 << 18;
constexpr std::int64_t kMostBoundaries = 64;

// The elements on both sides of each multiple of 2^31 bytes, in memory and in row-major order, and the last one.
std::vector<Dims> boundary_elements(DType dtype, const Dims& shape, const Dims& strides) {
  std::vector<Dims> elements;
  const auto add = [&](const Dims& index) {
    if (std::ranges::find(elements, index) == elements.end()) elements.push_back(index);
  };
  const std::int64_t step = boundaries_of(dtype)[0].elements;
  for (const Dims& layout : {strides, contiguous_strides(shape)}) {
    const std::int64_t span = span_of(shape, layout);
    for (std::int64_t offset = step; offset < std::min(span, step * kMostBoundaries); offset += step) {
      Dims index = element_at_offset(shape, layout, offset - 1);
      add(index);
      const std::vector<int> axes = axes_by_stride(shape, layout);
      for (auto axis = axes.rbegin(); axis != axes.rend() && ++index[*axis] == shape[*axis]; ++axis) index[*axis] = 0;
      add(index);  // The next in memory.
    }
    if (span > step) add(element_at_offset(shape, layout, span - 1));
  }
  return elements;
}

class Chooser {
 public:
  Chooser(const Output& output, double slice_cost)
      : output_(output),
        grid_(output.grid()),
        count_(element_count(grid_)),
        affordable_(static_cast<std::int64_t>(std::clamp<double>(kSampleBudget / slice_cost, 1, kMostSampled))) {}

  void add_ends() {
    add_around(0);
    add_around(count_ - 1);
  }

  void add_element(Dims index) {
    for (const int axis : output_.slicing.spanned) index[axis] = 0;
    add_around(ravel(index, grid_));
  }

  void add_with_neighbours(const Dims& slice) {
    add_element(slice);
    for (int axis = 0; axis < grid_.rank(); ++axis) {
      if (slice[axis] > 0) chosen_.push_back(ravel(slice.with(axis, slice[axis] - 1), grid_));
      if (slice[axis] + 1 < grid_[axis]) chosen_.push_back(ravel(slice.with(axis, slice[axis] + 1), grid_));
    }
  }

  // One from each of equal stretches, so that no stretch of the output goes unseen.
  void add_random(std::uint64_t key) {
    const std::int64_t stretches = std::min(affordable_, count_);
    const auto start = [&](std::int64_t i) { return count_ / stretches * i + std::min(i, count_ % stretches); };
    for (std::int64_t i = 0; i < stretches; ++i) {
      chosen_.push_back(start(i) + static_cast<std::int64_t>(random_bits(key, i) % (start(i + 1) - start(i))));
    }
  }

  std::vector<std::int64_t> take() { return std::move(chosen_); }

 private:
  void add_around(std::int64_t slice) {
    const std::int64_t radius = affordable_ / 1024;  // Where slices are cheap, this covers a whole tile's tail.
    for (std::int64_t near = std::max<std::int64_t>(slice - radius, 0); near <= std::min(slice + radius, count_ - 1);) {
      chosen_.push_back(near++);
    }
  }

  const Output& output_;
  Dims grid_;
  std::int64_t count_;
  std::int64_t affordable_;
  std::vector<std::int64_t> chosen_;
};

}  // namespace

Sample Sample::of_only(std::vector<std::int64_t> slices) const {
  std::ranges::sort(slices);
  slices.erase(std::unique(slices.begin(), slices.end()), slices.end());
  return {std::ssize(slices), std::move(slices), slice_elements, slice_cost};
}

Sample choose_sample(const Problem& problem, const Output& output, const Dims& strides, std::uint64_t seed, bool full) {
  if (element_count(output.shape) == 0) return {};
  Sample sample{.count = element_count(output.grid())};
  sample.slice_elements = element_count(output.shape) / sample.count;
  sample.slice_cost = output.slicing.cost + kCostOfAnElement * static_cast<double>(sample.slice_elements);
  if (sample.slice_elements > kLargestSlice) return {};
  if (!full && sample.slice_cost > kCostliestSlice) return sample.of_only({});
  if (full || sample.cost() <= kCheckedWhole) return sample;

  const ArithmeticScope scope(problem.arithmetic(output));
  Chooser chooser(output, sample.slice_cost);
  chooser.add_ends();
  chooser.add_random(stream_key(seed, output.name));
  for (const Dims& index : boundary_elements(output.dtype, output.shape, strides)) chooser.add_element(index);
  for (const Operand* input : large_inputs(problem)) {
    for (const Dims& target : boundary_elements(input->dtype, input->shape, input->strides)) {
      for (const Dims& slice : find_readers(output, *input, target)) chooser.add_with_neighbours(slice);
    }
  }
  return sample.of_only(chooser.take());
}

}  // namespace opdiff
