#include "reference/convolution/sliding_kernel.hpp"

namespace opdiff {
namespace {

SlidingKernel with_attrs(const Problem& problem, const Dims& kernel) {
  return {.kernel = kernel,
          .stride = problem.per_axis("stride", kernel.rank(), 1),
          .padding = problem.per_axis("padding", kernel.rank(), 0),
          .dilation = problem.per_axis("dilation", kernel.rank(), 1)};
}

// From the first tap to the last, both included.
std::int64_t reach(const SlidingKernel& sliding, int axis) {
  return checked_sum(checked_product(sliding.kernel[axis] - 1, sliding.dilation[axis]), 1);
}

void count_positions(SlidingKernel& sliding) {
  for (int axis = 0; axis < sliding.image.rank(); ++axis) {
    const std::int64_t padded = checked_sum(sliding.image[axis], checked_product(2, sliding.padding[axis]));
    require(reach(sliding, axis) <= padded,
            "the kernel {} with dilation {} does not fit in the image {} with padding {}", sliding.kernel,
            sliding.dilation, sliding.image, sliding.padding);
    sliding.positions.push_back((padded - reach(sliding, axis)) / sliding.stride[axis] + 1);
  }
}

}  // namespace

SlidingKernel SlidingKernel::over(const Problem& problem, const Dims& image, const Dims& kernel) {
  SlidingKernel sliding = with_attrs(problem, kernel);
  sliding.image = image;
  count_positions(sliding);
  return sliding;
}

SlidingKernel SlidingKernel::from(const Problem& problem, const Dims& positions, const Dims& kernel) {
  SlidingKernel sliding = with_attrs(problem, kernel);
  sliding.positions = positions;
  const Dims extra = problem.per_axis("output_padding", kernel.rank(), 0);
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    require(extra[axis] < std::max(sliding.stride[axis], sliding.dilation[axis]),
            "\"output_padding\" is {}, but must be less than the stride, {}, or the dilation, {}", extra[axis],
            sliding.stride[axis], sliding.dilation[axis]);
    const std::int64_t last_start = checked_product(positions[axis] - 1, sliding.stride[axis]);
    const std::int64_t padded = checked_sum(checked_sum(last_start, reach(sliding, axis)), extra[axis]);
    sliding.image.push_back(padded - checked_product(2, sliding.padding[axis]));
    require(sliding.image[axis] > 0, "\"padding\" is {}, which leaves nothing of an axis of {}", sliding.padding[axis],
            padded);
  }
  return sliding;
}

SlidingKernel SlidingKernel::drawn(Draw& draw) {
  const int axes = draw.pick({1, 2, 2, 3});
  SlidingKernel sliding;
  sliding.kernel = draw.each_between(axes, 1, 6 - axes);
  sliding.stride = draw.each_between(axes, 1, draw.pick({1, 2, 4}));
  sliding.padding = draw.each_between(axes, 0, draw.pick({0, 1, 3}));
  sliding.dilation = draw.each_between(axes, 1, draw.pick({1, 1, 3}));
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t least = std::max<std::int64_t>(reach(sliding, axis) - 2 * sliding.padding[axis], 1);
    sliding.image.push_back(least - 1 + draw.size(axes == 1 ? 70 : 30 / (2 * axes - 2) - 1));
  }
  count_positions(sliding);
  const auto set = [&](const char* name, const Dims& values) {
    const bool as_one = values == Dims::filled(axes, values[0]) && draw.chance(0.5);
    draw.attr(name, as_one ? Attr(values[0]) : Attr(values));
  };
  set("stride", sliding.stride);
  set("padding", sliding.padding);
  set("dilation", sliding.dilation);
  return sliding;
}

std::vector<AttrSpec> SlidingKernel::attrs_with(std::vector<AttrSpec> others) {
  others.push_back(attr::integers("stride").or_else(1));
  others.push_back(attr::integers("padding").or_else(0));
  others.push_back(attr::integers("dilation").or_else(1));
  return others;
}

void require_images(const Tensor& images) {
  require(3 <= images.rank() && images.rank() <= 5,
          "\"{}\" has the shape {}, but needs a batch axis, a channel axis and 1 to 3 spatial axes", images.name(),
          images.shape());
  require(element_count(images.shape().from(1)) > 0, "\"{}\" has the shape {}, but only its first axis may be empty",
          images.name(), images.shape());
}

}  // namespace opdiff
