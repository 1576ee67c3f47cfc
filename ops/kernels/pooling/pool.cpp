#include "ops/kernels/pooling/pool.hpp"

#include <limits>

namespace opdiff::kernels {
namespace {

constexpr Index kLargest = std::numeric_limits<Index>::max();

PoolAxis adaptive_axis(Index size, Index outputs) {
  require(outputs >= 0, "output_size must not be negative");
  plugin::supported_if(outputs <= kLargest / size, "an axis times its output_size must fit in 63 bits");
  PoolAxis axis{true, 1, 0, Divisor(size), Divisor(outputs)};
  if (outputs > 0) axis.kernel = size % outputs == 0 ? size / outputs : size / outputs + 2;
  return axis;
}

PoolAxis fixed_axis(Index size, Index kernel, Index stride, Index padding, Index dilation, bool ceil_mode) {
  require(kernel > 0 && stride > 0 && dilation > 0, "kernel_size, stride and dilation must be positive");
  require(0 <= padding && padding <= kernel / 2, "padding must be from 0 to half of kernel_size");
  require(kernel <= (kLargest - size) / dilation, "the window is too large");
  const Index slack = size + 2 * padding - (kernel - 1) * dilation - 1;
  require(slack >= 0 || (ceil_mode && -slack < stride), "the window does not fit the padded input");
  Index outputs = slack < 0 ? 1 : (ceil_mode ? ceil_div(slack, stride) : slack / stride) + 1;
  outputs = lesser(outputs, ceil_div(size + padding, stride));  // Every window starts before the input ends.
  return {false, kernel, padding, Divisor(size), Divisor(outputs), Divisor(stride), Divisor(dilation)};
}

PoolAxis axis_of(const Context& context, Index size, Index axis, Index axes) {
  const auto argument = [&](const char* name, Index absent) {
    return context.has_attr(name) ? context.per_axis(name, axes)[axis] : absent;
  };
  require(size > 0, "a pooled axis is empty");
  if (context.has_attr("output_size")) return adaptive_axis(size, argument("output_size", 0));
  const Index kernel = argument("kernel_size", 0);
  return fixed_axis(size, kernel, argument("stride", kernel), argument("padding", 0), argument("dilation", 1),
                    context.flag("ceil_mode"));
}

}  // namespace

Pool::Pool(const Context& context) : spatial_axes(context.input("input").rank() - 2) {
  require(1 <= spatial_axes && spatial_axes <= kVolumeAxes, "input must have 1 to 3 spatial axes");
  input = volumes(context.input("input"));
  require(input.shape[1] > 0 || context.op() == "adaptive_avg_pool", "input has no channels");
  output_shape = {input.shape[0], input.shape[1]};
  for (Index axis = 0; axis < spatial_axes; ++axis) {
    const Index slot = kVolumeAxes - spatial_axes + axis;
    axes[slot] = axis_of(context, input.shape[2 + slot], axis, spatial_axes);
    most_taps[slot] = lesser(axes[slot].kernel, input.shape[2 + slot]);
    output_shape.push_back(axes[slot].output.value());
  }
}

}  // namespace opdiff::kernels
