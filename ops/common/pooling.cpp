#include "ops/common/pooling.hpp"

#include <limits>

namespace opdiff::common {

using plugin::require;
using plugin::supported_if;

Pooling::Pooling(const Plan& plan) : input(plan.input("input")), maximum(plan.call().op().ends_with("max_pool")) {
  const Call& call = plan.call();
  const std::size_t rank = input.shape.size();
  require(rank >= 3 && rank <= 5, "input needs a batch, channels and 1 to 3 spatial axes");
  require(std::count(input.shape.begin() + 2, input.shape.end(), 0) == 0, "input's spatial axes must not be empty");
  require(input.shape[1] > 0 || call.op() == "adaptive_avg_pool", "input needs at least one channel");
  const std::size_t axes = rank - 2;
  dilation = call.has_attr("dilation") ? call.per_axis("dilation", axes) : Sizes(axes, 1);
  call.has_attr("output_size") ? read_adaptive(call, axes) : read_fixed(call, axes);

  output_shape = {input.shape[0], input.shape[1]};
  for (std::size_t axis = 0; axis < axes; ++axis) slide(axis, call.has_attr("ceil_mode") && call.flag("ceil_mode"));
  if (call.op() == "avg_pool") read_divisor(call);
}

void Pooling::read_fixed(const Call& call, std::size_t axes) {
  kernel = call.per_axis("kernel_size", axes);
  stride = call.has_attr("stride") ? call.per_axis("stride", axes) : kernel;
  padding = call.per_axis("padding", axes);
}

void Pooling::read_adaptive(const Call& call, std::size_t axes) {
  const Sizes sizes = call.per_axis("output_size", axes);
  require(std::ranges::min(sizes) >= 0, "output_size must not be negative");
  for (std::size_t axis = 0; axis < axes; ++axis) {
    supported_if(sizes[axis] > 0 && input.shape[axis + 2] % sizes[axis] == 0,
                 "the library's windows are all alike, so output_size must divide the input's size");
    kernel.push_back(input.shape[axis + 2] / sizes[axis]);
  }
  stride = kernel;
  padding.resize(axes, 0);
}

void Pooling::slide(std::size_t axis, bool ceil_mode) {
  const std::int64_t size = input.shape[axis + 2];
  const std::int64_t step = stride[axis];
  require(kernel[axis] > 0 && step > 0 && dilation[axis] > 0, "kernel_size, stride and dilation must be positive");
  require(padding[axis] >= 0 && padding[axis] <= kernel[axis] / 2, "padding must be from 0 to half of kernel_size");
  supported_if(std::max({kernel[axis], step, dilation[axis]}) <= std::numeric_limits<std::int32_t>::max(),
               "the library keeps a window's size, stride and dilation in 32 bits");
  const std::int64_t reach = dilation[axis] * (kernel[axis] - 1) + 1;
  const std::int64_t room = size + 2 * padding[axis] - reach + (ceil_mode ? step - 1 : 0);
  require(room >= 0, "the window is larger than the padded input");
  // No window starts past the input.
  const std::int64_t last = std::min(room, size + padding[axis] - 1) / step;
  output_shape.push_back(last + 1);
  padding_after.push_back(std::max(padding[axis], last * step + reach - size - padding[axis]));
}

void Pooling::read_divisor(const Call& call) {
  if (call.has_attr("divisor_override")) {
    require(call.integer("divisor_override") != 0 && kernel.size() > 1,
            "divisor_override must not be 0, and is for 2 or 3 spatial axes");
    throw plugin::Unsupported("the library's pooling takes no divisor");
  }
  // Without padding the two averages agree, and only this one leaves out what ceil_mode adds.
  counts_padding = call.flag("count_include_pad") && std::ranges::max(padding) > 0;
  supported_if(!counts_padding || padding_after == padding,
               "the library cannot count the padding without the part of a window that ceil_mode puts past it");
}

}  // namespace opdiff::common
