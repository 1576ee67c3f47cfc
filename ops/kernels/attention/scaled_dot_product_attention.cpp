// scaled_dot_product_attention.
#include "ops/kernels/attention/attention.hpp"

namespace opdiff::kernels::dense_attention {
namespace {

void forward(const Context& context) {
  const Attention op(context);
  op.attend(AttentionOutputs(context, op.output_shape));
}

void backward(const Context& context) {
  const Attention op(context);
  op.differentiate(context.grad_output(op.output_shape),
                   [&](const std::string& name) { return context.gradient(name); });
}

const Registration kAttention("scaled_dot_product_attention", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::dense_attention
