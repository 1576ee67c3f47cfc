#include "ops/arguments/pooling.hpp"

#include <limits>

namespace opdiff::arguments {

Pooling::Pooling(const Call& call) : adaptive(call.has_attr("output_size")), output_shape(shape_of(call, "input")) {
  const Sizes input = output_shape;
  require(3 <= input.size() && input.size() <= 5, "input needs a batch, channels and 1 to 3 spatial axes");
  require(input[1] > 0 || call.op() == "adaptive_avg_pool", "input has no channels");
  require(std::ranges::min(sizes_from(input, 2)) > 0, "a pooled axis is empty");
  const std::size_t axes = input.size() - 2;
  if (adaptive) {
    const Sizes sizes = call.per_axis("output_size", axes);
    require(std::ranges::min(sizes) >= 0, "output_size must not be negative");
    output_shape = join({input[0], input[1]}, sizes);
    return;
  }
  kernel = call.per_axis("kernel_size", axes);
  stride = call.has_attr("stride") ? call.per_axis("stride", axes) : kernel;
  padding = call.per_axis("padding", axes);
  dilation = call.has_attr("dilation") ? call.per_axis("dilation", axes) : Sizes(axes, 1);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    output_shape[2 + axis] = positions(axis, input[2 + axis], call.flag("ceil_mode"));
  }
  require(!call.has_attr("divisor_override") || (call.integer("divisor_override") != 0 && axes > 1),
          "divisor_override must not be 0, and needs 2 or 3 spatial axes");
}

Index Pooling::positions(std::size_t axis, Index size, bool ceil_mode) const {
  const Index step = stride[axis];
  require(kernel[axis] > 0 && step > 0 && dilation[axis] > 0, "kernel_size, stride and dilation must be positive");
  require(0 <= padding[axis] && padding[axis] <= kernel[axis] / 2, "padding must be from 0 to half of kernel_size");
  require(kernel[axis] <= (std::numeric_limits<Index>::max() - size) / dilation[axis], "the window is too large");
  const Index slack = size + 2 * padding[axis] - (kernel[axis] - 1) * dilation[axis] - 1;
  require(slack >= 0 || (ceil_mode && -slack < step), "the window does not fit the padded input");
  const Index last = slack < 0 ? 0 : slack / step + (ceil_mode && slack % step != 0 ? 1 : 0);
  return std::min(last, (size + padding[axis] - 1) / step) + 1;  // Every window starts before the input ends.
}

}  // namespace opdiff::arguments
