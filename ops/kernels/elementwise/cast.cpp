#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels::cast {
namespace {

DLDataType target(const Context& context) { return arguments::dtype_named(context.text("dtype")); }

void forward(const Context& context) {
  const Tensor input = context.any_input("input");
  const Tensor output = context.output("output", target(context), input.shape);
  if (arguments::is_set(context, "saturate")) return convert_elements(context, output, input, true);
  convert(context, output, input);
}

void backward(const Context& context) {
  const Tensor input = context.any_input("input");
  const Tensor upstream = context.any_input("grad_output");
  require(is_float(input.dtype) && is_float(target(context)), "only a cast between floats has a gradient");
  require(!arguments::is_set(context, "saturate"), "a cast that saturates has no gradient");
  require(upstream.shape == input.shape && same(upstream.dtype, target(context)),
          "grad_output must have the output's shape and dtype");
  convert(context, context.output("grad_input", input.dtype, input.shape), upstream);
}

const Registration kCast("cast", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::cast
