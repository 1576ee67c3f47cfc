#include "ops/arguments/convolution.hpp"

namespace opdiff::arguments {
namespace {

Sizes kernel_of_weight(const Call& call) {
  const Sizes weight = shape_of(call, "weight");
  require(weight.size() >= 3 && std::ssize(weight) == call.input("input").ndim,
          "input and weight need the same rank, with a batch, channels and 1 to 3 spatial axes");
  require(element_count(weight) > 0, "the weight must not be empty");
  return sizes_from(weight, 2);
}

Sizes spread(const Window& window, const Sizes& output_padding, Sizes sizes) {
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const Index extra = output_padding[axis];
    require(0 <= extra && extra < std::max(window.stride[axis], window.dilation[axis]),
            "output_padding must be at least 0, and less than stride or dilation");
    sizes[axis] = (sizes[axis] - 1) * window.stride[axis] + window.span(axis) + extra - 2 * window.padding[axis];
    require(sizes[axis] > 0, "the padding leaves no output");
  }
  return sizes;
}

}  // namespace

Window::Window(const Call& call, Sizes kernel_size) : kernel(std::move(kernel_size)) {
  const std::size_t axes = kernel.size();
  require(1 <= axes && axes <= 3, "there must be 1 to 3 spatial axes");
  stride = call.per_axis("stride", axes);
  padding = call.per_axis("padding", axes);
  dilation = call.per_axis("dilation", axes);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    require(kernel[axis] > 0, "the kernel's sizes must be positive");
    require(stride[axis] > 0, "stride must be positive");
    require(dilation[axis] > 0, "dilation must be positive");
    require(padding[axis] >= 0, "padding must not be negative");
    constexpr Index kLargest = Index{1} << 61;
    require(kernel[axis] - 1 <= kLargest / dilation[axis] && padding[axis] <= kLargest, "the window is too large");
  }
}

Sizes Window::positions(const Sizes& image) const {
  Sizes counts;
  for (std::size_t axis = 0; axis < image.size(); ++axis) {
    const Index slack = image[axis] + 2 * padding[axis] - span(axis);
    require(slack >= 0, "the window is larger than the padded input");
    counts.push_back(slack / stride[axis] + 1);
  }
  return counts;
}

Convolution::Convolution(const Call& call)
    : transposed(call.op() == "conv_transpose"),
      groups(call.integer("groups")),
      window(call, kernel_of_weight(call)),
      output_padding(transposed ? call.per_axis("output_padding", window.kernel.size())
                                : Sizes(window.kernel.size(), 0)) {
  const Sizes input = shape_of(call, "input");
  const Sizes weight = shape_of(call, "weight");
  const Sizes image = sizes_from(input, 2);
  require(groups > 0, "groups must be positive");
  require(weight[0] % groups == 0, "groups must divide the weight's first axis");
  require(element_count(image) > 0, "a spatial axis of the input is empty");
  require(input[1] == (transposed ? weight[0] : weight[1] * groups), "the input's channels do not match the weight's");
  output_shape = join({input[0], transposed ? weight[1] * groups : weight[0]},
                      transposed ? spread(window, output_padding, image) : window.positions(image));
  require(!call.has_input("bias") || shape_of(call, "bias") == Sizes{output_shape[1]},
          "bias needs one value for each output channel");
}

}  // namespace opdiff::arguments
