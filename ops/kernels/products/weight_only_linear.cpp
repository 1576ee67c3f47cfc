// weight_only_linear, which decodes the weight a tile at a time for an ordinary GEMM.
#include "ops/arguments/layers.hpp"
#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/products/quantized.hpp"

namespace opdiff::kernels::weight_only_linear {
namespace {

struct Layer {
  explicit Layer(const Context& context)
      : input(context.input("input")),
        weight(context, "weight", "scale", "block_size"),
        shape(arguments::linear_shape(context)) {
    require(is_float(input.dtype) && weight.codes.dtype.bits <= 8, "the input must be floats, and the weight codes");
    if (context.has_input("bias")) {
      bias = context.input("bias");
      require(bias->rank() == 1, "bias needs one value for each feature");
    }
    if (!context.has_input("zero_point")) return;
    const Tensor zero = context.any_input("zero_point");
    const DLDataType codes = weight.codes.dtype;
    require(codes.code == kDLInt || codes.code == kDLUInt, "zero points need integer weights");
    require(zero.shape == context.any_input("scale").shape, "zero_point needs the shape of scale");
    require(same(zero.dtype, codes) || same(zero.dtype, input.dtype),
            "zero_point needs the weight's dtype, or the input's");
    weight.zero = zero;
  }

  Tensor input;
  Quantized weight;
  std::optional<Tensor> bias;
  Sizes shape;
};

Tensor as_rows(const Tensor& tensor) { return tensor.rank() == 1 ? tensor.unsqueeze(0) : tensor; }

void forward(const Context& context) {
  const Layer layer(context);
  multiply_by(context, as_rows(context.output("output", layer.shape)), as_rows(layer.input), layer.weight, true,
              layer.bias ? &*layer.bias : nullptr);
}

void backward(const Context& context) {
  const Layer layer(context);
  const Tensor upstream = as_rows(context.grad_output(layer.shape));
  if (context.wants_grad("input")) {
    multiply_by(context, as_rows(context.gradient("input")), upstream, layer.weight, false, nullptr);
  }
  if (context.wants_grad("bias")) sum_into(context, context.gradient("bias"), upstream);
}

const Registration kWeightOnlyLinear("weight_only_linear", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::weight_only_linear
