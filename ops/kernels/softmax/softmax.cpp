// softmax and log_softmax. Their gradients read the stored output.
#include "ops/kernels/softmax/softmax.hpp"

namespace opdiff::kernels::softmax {
namespace {

Sizes row_axes(const Context& context, const Tensor& input) {
  const Index axis = wrap_axis(context.integer("dim"), input.rank());
  return input.rank() == 0 ? Sizes{} : Sizes{axis};
}

void forward(const Context& context) {
  const Tensor input = context.input("input");
  const Sizes axes = row_axes(context, input);
  const Tensor output = context.output("output", input.shape);
  const bool logarithm = context.op() == "log_softmax";
  if (input.count() == 0) return;
  if constexpr (kIsGpu) {
    if (axes == Sizes{input.rank() - 1} && of_dense_rows(context, output, input, logarithm)) return;
  }
  visit_float(input.dtype, [&]<class T>() {
    reduce(context, input.shape, axes, {input.strides, output.strides},
           Softmax<T>{{}, input.data<T>(), output.data<T>(), logarithm}, kExpCost);
  });
}

void backward(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor upstream = context.grad_output(input.shape);
  const Tensor output = context.output("output", input.shape);
  const Tensor grad_input = context.gradient("input");
  if (input.count() == 0) return;
  visit_float(input.dtype, [&]<class T>() {
    reduce(context, input.shape, row_axes(context, input), {upstream.strides, output.strides},
           SoftmaxGradient<T>{
               {}, upstream.data<T>(), output.data<T>(), grad_input.data<T>(), context.op() == "log_softmax"},
           kExpCost);
  });
}

const Registration kSoftmax("softmax", forward, backward);
const Registration kLogSoftmax("log_softmax", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::softmax
