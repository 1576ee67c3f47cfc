// conv and conv_transpose. The transpose is a conv's gradient: its input is the response, and its output the image.
#include "ops/kernels/convolution/convolution.hpp"
#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels::conv {
namespace {

Sizes spatial_sizes(const Tensor& tensor) { return pick(tensor.shape, axis_range(2, tensor.rank())); }

struct Layer {
  explicit Layer(const Context& context)
      : input(context.input("input")),
        weight(context.input("weight")),
        products{context, Window(context, spatial_sizes(weight)), context.integer("groups")} {
    require(is_float(input.dtype), "a convolution needs a floating-point dtype");
    require(input.rank() == weight.rank(), "input and weight must have the same rank");
    require(products.groups > 0, "groups must be positive");
    require(weight.count() > 0, "the weight must not be empty");
    require(weight.shape[0] % products.groups == 0, "groups must divide the weight's first axis");
    require(element_count(spatial_sizes(input)) > 0, "a spatial axis of the input is empty");
  }

  void set_output(Index channels, const Sizes& spatial) {
    output_shape = join({input.shape[0], channels}, spatial);
    if (!products.context.has_input("bias")) return;
    bias = products.context.input("bias");
    require(bias.shape == Sizes{channels}, "bias needs one value for each output channel");
  }

  const Tensor* bias_or_null() const { return bias.rank() > 0 ? &bias : nullptr; }

  Tensor input, weight, bias;
  Convolution products;
  Sizes output_shape;
};

Layer conv_layer(const Context& context) {
  Layer layer(context);
  require(layer.input.shape[1] == layer.weight.shape[1] * layer.products.groups,
          "the input's channels must be the weight's second axis times groups");
  layer.set_output(layer.weight.shape[0], layer.products.window.positions(spatial_sizes(layer.input)));
  return layer;
}

Layer transpose_layer(const Context& context) {
  Layer layer(context);
  require(layer.input.shape[1] == layer.weight.shape[0], "the input's channels must be the weight's first axis");
  const Window& window = layer.products.window;
  Sizes spatial = spatial_sizes(layer.input);
  const Sizes extra = three_axes(context.per_axis("output_padding", window.axes), 0);
  Index axis = 3 - window.axes;
  for (Index& size : spatial) {
    require(within(extra[axis], greater(window.stride[axis], window.dilation[axis])),
            "output_padding must be at least 0, and less than stride or dilation");
    size = (size - 1) * window.stride[axis] + window.span(axis) + extra[axis] - 2 * window.padding[axis];
    require(size > 0, "the padding leaves no output");
    ++axis;
  }
  layer.set_output(layer.weight.shape[1] * layer.products.groups, spatial);
  return layer;
}

void find_grad_bias(const Context& context, const Tensor& upstream) {
  if (!context.wants_grad("bias")) return;
  sum_into(context, context.gradient("bias").unsqueeze(1, upstream.rank() - 2), upstream);
}

void conv_forward(const Context& context) {
  const Layer layer = conv_layer(context);
  const Tensor output = context.output("output", layer.output_shape);
  layer.products.find_response(output, layer.input, layer.weight, layer.bias_or_null());
}

void conv_backward(const Context& context) {
  const Layer layer = conv_layer(context);
  const Tensor upstream = context.grad_output(layer.output_shape);
  if (context.wants_grad("input"))
    layer.products.find_image(context.gradient("input"), upstream, layer.weight, nullptr);
  if (context.wants_grad("weight")) layer.products.find_filters(context.gradient("weight"), layer.input, upstream);
  find_grad_bias(context, upstream);
}

void transpose_forward(const Context& context) {
  const Layer layer = transpose_layer(context);
  const Tensor output = context.output("output", layer.output_shape);
  layer.products.find_image(output, layer.input, layer.weight, layer.bias_or_null());
}

void transpose_backward(const Context& context) {
  const Layer layer = transpose_layer(context);
  const Tensor upstream = context.grad_output(layer.output_shape);
  if (context.wants_grad("input")) {
    layer.products.find_response(context.gradient("input"), upstream, layer.weight, nullptr);
  }
  if (context.wants_grad("weight")) layer.products.find_filters(context.gradient("weight"), upstream, layer.input);
  find_grad_bias(context, upstream);
}

const Registration kConv("conv", conv_forward, conv_backward);
const Registration kConvTranspose("conv_transpose", transpose_forward, transpose_backward);

}  // namespace
}  // namespace opdiff::kernels::conv
