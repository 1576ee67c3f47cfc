#include "reference/pooling/pooling.hpp"

namespace opdiff {
namespace {

// The product of two sizes can pass 63 bits.
__extension__ using Wide = __int128;

std::int64_t rounded_down(Wide a, Wide b) { return static_cast<std::int64_t>(a / b - (a % b < 0 ? 1 : 0)); }
std::int64_t rounded_up(Wide a, Wide b) { return -rounded_down(-a, b); }

Dims draw_input(Draw& draw) {
  const int axes = static_cast<int>(draw.between(1, 3));
  const std::int64_t batch = draw.size_or_zero(3);
  const std::int64_t channels = draw.size(axes == 1 ? 17 : 5);
  const Dims pixels = draw.sizes(axes, axes == 1 ? 130 : 36 / axes);
  draw.input("input", concat(batch, channels, pixels));
  return pixels;
}

}  // namespace

Pooling::Pooling(const Problem& problem) : input_(problem.input("input").shape()), output_(input_) {
  require(3 <= input_.rank() && input_.rank() <= 5,
          "the input is {}, but needs a batch axis, a channel axis and 1 to 3 axes to pool", input_);
  require(element_count(input_.from(2)) > 0, "the input {} is empty along an axis to pool", input_);
  dilation_ = Dims::filled(input_.rank(), 1);
}

Pooling Pooling::adaptive(const Problem& problem) {
  Pooling pooling(problem);
  pooling.adaptive_ = true;
  pooling.output_ = concat(pooling.input_.part(0, 2), problem.per_axis("output_size", pooling.input_.rank() - 2, 0));
  return pooling;
}

Pooling Pooling::fixed(const Problem& problem) {
  Pooling pooling(problem);
  const int axes = pooling.input_.rank() - 2;
  require(pooling.input_[1] > 0, "the input {} has no channels", pooling.input_);
  pooling.kernel_ = concat(1, 1, problem.per_axis("kernel_size", axes, 1));
  pooling.stride_ = problem.has("stride") ? concat(1, 1, problem.per_axis("stride", axes, 1)) : pooling.kernel_;
  pooling.padding_ = concat(0, 0, problem.per_axis("padding", axes, 0));
  if (problem.has("dilation")) pooling.dilation_ = concat(1, 1, problem.per_axis("dilation", axes, 1));
  for (int axis = 2; axis < axes + 2; ++axis) {
    const std::int64_t size = pooling.input_[axis];
    const std::int64_t kernel = pooling.kernel_[axis];
    const std::int64_t stride = pooling.stride_[axis];
    const std::int64_t padding = pooling.padding_[axis];
    require(padding <= kernel / 2, "the padding {} is over half of the kernel's size {}", padding, kernel);
    const std::int64_t reach = checked_sum(checked_product(kernel - 1, pooling.dilation_[axis]), 1);
    const std::int64_t room = checked_sum(size, 2 * padding) - reach;
    std::int64_t last = problem.flag("ceil_mode") ? rounded_up(room, stride) : rounded_down(room, stride);
    if (Wide{last} * stride >= size + padding) --last;  // No window starts past the input.
    require(last >= 0, "a window of {} does not fit an axis of {} with a padding of {}", reach, size, padding);
    pooling.output_[axis] = last + 1;
  }
  return pooling;
}

Lattice Pooling::window(const Dims& output_index) const {
  Lattice box{output_index, Dims::filled(input_.rank(), 1), dilation_};
  for (int axis = 2; axis < input_.rank(); ++axis) {
    const Wide at = output_index[axis];
    if (adaptive_) {
      box.first[axis] = rounded_down(at * input_[axis], output_[axis]);
      box.count[axis] = rounded_up((at + 1) * input_[axis], output_[axis]) - box.first[axis];
      continue;
    }
    const std::int64_t start = output_index[axis] * stride_[axis] - padding_[axis];
    const std::int64_t first_tap = start < 0 ? rounded_up(-start, dilation_[axis]) : 0;
    const std::int64_t end_tap = std::min(kernel_[axis], rounded_up(input_[axis] - start, dilation_[axis]));
    box.first[axis] = start + first_tap * dilation_[axis];
    box.count[axis] = std::max<std::int64_t>(end_tap - first_tap, 0);
  }
  return box;
}

Dims Pooling::padded_size(const Dims& output_index) const {
  Dims size = kernel_;
  for (int axis = 2; axis < input_.rank(); ++axis) {
    size[axis] = std::min(size[axis], input_[axis] + 2 * padding_[axis] - output_index[axis] * stride_[axis]);
  }
  return size;
}

Lattice Pooling::windows_over(const Dims& input_index) const {
  const Dims ones = Dims::filled(input_.rank(), 1);
  Lattice box{input_index, ones, ones};
  for (int axis = 2; axis < input_.rank(); ++axis) {
    const Wide at = input_index[axis];
    const std::int64_t first = adaptive_ ? rounded_down(at * output_[axis], input_[axis])
                                         : rounded_up(at + padding_[axis] - reach(axis) + 1, stride_[axis]);
    const std::int64_t end = adaptive_ ? rounded_up((at + 1) * output_[axis], input_[axis])
                                       : rounded_down(at + padding_[axis], stride_[axis]) + 1;
    box.first[axis] = std::max<std::int64_t>(first, 0);
    box.count[axis] = std::max<std::int64_t>(std::min(end, output_[axis]) - box.first[axis], 0);
  }
  return box;
}

double Pooling::window_cost() const {
  double cost = 1;
  for (int axis = 2; axis < input_.rank(); ++axis) {
    const std::int64_t most = adaptive_ ? input_[axis] / std::max<std::int64_t>(output_[axis], 1) + 2 : kernel_[axis];
    cost *= std::min(most, input_[axis]);
  }
  return cost;
}

double Pooling::overlap_cost() const {
  double cost = 1;
  for (int axis = 2; axis < input_.rank(); ++axis) {
    const std::int64_t most = adaptive_ ? output_[axis] / input_[axis] + 2 : rounded_up(reach(axis), stride_[axis]);
    cost *= std::clamp<std::int64_t>(output_[axis], 1, most);
  }
  return cost;
}

void draw_fixed_pooling(Draw& draw, bool dilated) {
  const Dims pixels = draw_input(draw);
  Dims kernel, padding, dilation;
  for (const std::int64_t size : pixels) {
    // PyTorch's avg_pool3d refuses a kernel larger than the input, even where the padding makes room.
    const std::int64_t most = pixels.rank() == 3 && !dilated ? size : size + 2;
    kernel.push_back(draw.size(std::min<std::int64_t>(most, 12 / pixels.rank())));
    padding.push_back(draw.between(0, kernel[-1] / 2));
    // Past `size` a window can hold nothing, and then PyTorch's backward pass writes out of bounds.
    dilation.push_back(draw.between(1, std::min<std::int64_t>(size, 3)));
  }
  draw.attr("kernel_size", kernel);
  if (draw.chance(0.8)) draw.attr("stride", draw.each_between(pixels.rank(), 1, 4));
  if (draw.chance(0.7)) draw.attr("padding", padding);
  if (dilated && draw.chance(0.4)) draw.attr("dilation", dilation);
  draw.attr("ceil_mode", draw.chance(0.5));
}

void draw_adaptive_pooling(Draw& draw) {
  const int axes = draw_input(draw).rank();
  draw.attr("output_size", draw.sizes(draw.chance(0.2) ? 1 : axes, axes == 1 ? 70 : 24 / axes));
}

}  // namespace opdiff
