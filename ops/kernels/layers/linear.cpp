// linear, as one matrix product with the bias added before the result is rounded.
#include "ops/arguments/layers.hpp"
#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/contract.hpp"

namespace opdiff::kernels::linear {
namespace {

/// Every tensor is seen as matrices: a lone input is one row, and a vector of weights is one output feature.
struct Linear {
  explicit Linear(const Context& context) : input(context.input("input")), weight(context.input("weight")) {
    require(is_float(input.dtype), "linear needs a floating-point dtype");
    dtype = product_dtype(context, input.dtype);
    shape = arguments::linear_shape(context);
    if (!context.has_input("bias")) return;
    bias = context.any_input("bias");
    require(same(bias.dtype, input.dtype) || same(bias.dtype, dtype), "bias must have the input's dtype, or out_dtype");
  }

  static Tensor matrices(const Tensor& tensor) { return tensor.rank() == 1 ? tensor.unsqueeze(0) : tensor; }
  Tensor result(const Tensor& tensor) const {
    return matrices(weight.rank() == 1 ? tensor.unsqueeze(tensor.rank()) : tensor);
  }

  Tensor input, weight, bias;
  DLDataType dtype;  ///< Of the result.
  Sizes shape;
};

void forward(const Context& context) {
  const Linear op(context);
  multiply(context, op.result(context.output("output", op.dtype, op.shape)), Linear::matrices(op.input),
           transposed(Linear::matrices(op.weight)), {.addend = context.has_input("bias") ? &op.bias : nullptr});
}

void backward(const Context& context) {
  const Linear op(context);
  const Tensor upstream = op.result(context.grad_output(op.dtype, op.shape));
  if (context.wants_grad("input")) {
    multiply(context, Linear::matrices(context.gradient("input")), upstream, Linear::matrices(op.weight));
  }
  if (context.wants_grad("weight")) {
    multiply(context, Linear::matrices(context.gradient("weight")), transposed(upstream), Linear::matrices(op.input));
  }
  if (context.wants_grad("bias")) sum_into(context, context.gradient("bias"), upstream);
}

const Registration kLinear("linear", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::linear
