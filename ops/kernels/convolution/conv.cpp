// conv and conv_transpose. The transpose is a conv's gradient: its input is the response, and its output the image.
#include "ops/kernels/convolution/convolution.hpp"
#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels::conv {
namespace {

struct Layer {
  explicit Layer(const Context& context) : Layer(context, arguments::Convolution(context)) {}
  Layer(const Context& context, const arguments::Convolution& given)
      : input(context.input("input")),
        weight(context.input("weight")),
        bias(context.has_input("bias") ? context.input("bias") : Tensor{}),
        products{context, Window(given.window), given.groups},
        output_shape(given.output_shape) {
    require(is_float(input.dtype), "a convolution needs a floating-point dtype");
  }

  const Tensor* bias_or_null() const { return bias.rank() > 0 ? &bias : nullptr; }

  Tensor input, weight, bias;
  Convolution products;
  Sizes output_shape;
};

void find_grad_bias(const Context& context, const Tensor& upstream) {
  if (!context.wants_grad("bias")) return;
  sum_into(context, context.gradient("bias").unsqueeze(1, upstream.rank() - 2), upstream);
}

void conv_forward(const Context& context) {
  const Layer layer(context);
  const Tensor output = context.output("output", layer.output_shape);
  layer.products.find_response(output, layer.input, layer.weight, layer.bias_or_null());
}

void conv_backward(const Context& context) {
  const Layer layer(context);
  const Tensor upstream = context.grad_output(layer.output_shape);
  if (context.wants_grad("input"))
    layer.products.find_image(context.gradient("input"), upstream, layer.weight, nullptr);
  if (context.wants_grad("weight")) layer.products.find_filters(context.gradient("weight"), layer.input, upstream);
  find_grad_bias(context, upstream);
}

void transpose_forward(const Context& context) {
  const Layer layer(context);
  const Tensor output = context.output("output", layer.output_shape);
  layer.products.find_image(output, layer.input, layer.weight, layer.bias_or_null());
}

void transpose_backward(const Context& context) {
  const Layer layer(context);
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
