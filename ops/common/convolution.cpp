#include "ops/common/convolution.hpp"

#include <limits>

namespace opdiff::common {

using plugin::require;

Convolution::Convolution(const Plan& plan)
    : transposed(plan.call().op() == "conv_transpose"),
      input(plan.input("input")),
      weight(plan.input("weight")),
      groups(plan.call().integer("groups")) {
  require(input.shape.size() >= 3 && input.shape.size() <= 5, "input needs a batch, channels and 1 to 3 spatial axes");
  require(weight.shape.size() == input.shape.size(), "weight must have the input's rank");
  require(!weight.empty(), "weight must not be empty");
  read_window(plan.call());

  output_shape = {input.shape[0], output_channels()};
  for (std::size_t axis = 0; axis < stride.size(); ++axis) output_shape.push_back(output_size(axis));

  if (plan.call().has_input("bias")) {
    bias = plan.input("bias");
    require(bias->shape == Sizes{output_shape[1]}, "bias needs one value for each output channel");
  }
}

void Convolution::read_window(const Call& call) {
  const std::size_t axes = input.shape.size() - 2;
  stride = call.per_axis("stride", axes);
  padding = call.per_axis("padding", axes);
  dilation = call.per_axis("dilation", axes);
  output_padding = transposed ? call.per_axis("output_padding", axes) : Sizes(axes, 0);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    require(stride[axis] > 0 && dilation[axis] > 0, "stride and dilation must be positive");
    require(padding[axis] >= 0 && output_padding[axis] >= 0, "padding and output_padding must not be negative");
    require(output_padding[axis] < std::max(stride[axis], dilation[axis]),
            "output_padding must be less than the stride or the dilation");
    plugin::supported_if(
        std::max({stride[axis], padding[axis], dilation[axis]}) <= std::numeric_limits<std::int32_t>::max(),
        "the library keeps stride, padding and dilation in 32 bits");
  }
}

std::int64_t Convolution::output_channels() const {
  require(groups > 0, "groups must be positive");
  require(weight.shape[0] % groups == 0, "weight's first axis must be a multiple of groups");
  require(input.shape[1] == (transposed ? weight.shape[0] : weight.shape[1] * groups),
          "input's channels do not match weight's");
  return transposed ? weight.shape[1] * groups : weight.shape[0];
}

std::int64_t Convolution::output_size(std::size_t axis) const {
  const std::int64_t size = input.shape[axis + 2];
  const std::int64_t taps = weight.shape[axis + 2];
  require(size > 0, "input's spatial axes must not be empty");
  const std::int64_t reach = dilation[axis] * (taps - 1) + 1;
  if (!transposed) {
    require(size + 2 * padding[axis] >= reach, "the kernel is larger than the padded input");
    return (size + 2 * padding[axis] - reach) / stride[axis] + 1;
  }
  const std::int64_t spread = (size - 1) * stride[axis] + reach + output_padding[axis] - 2 * padding[axis];
  require(spread > 0, "the padding leaves no output");
  return spread;
}

}  // namespace opdiff::common
