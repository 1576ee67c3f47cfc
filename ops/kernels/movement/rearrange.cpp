// permute and cat, which are copies between views.
#include "ops/arguments/movement.hpp"
#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels::rearrange {
namespace {

using arguments::Joining;
using arguments::permutation;

void permute_forward(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor view = input.arrange(permutation(context));
  copy(context, context.output("output", view.shape), view);
}

void permute_backward(const Context& context) {
  const Tensor gradient = context.gradient("input");
  const Tensor view = gradient.arrange(permutation(context));
  copy(context, view, context.grad_output(view.shape));
}

void cat_forward(const Context& context) {
  const Joining op(context);
  const Tensor output = context.output("output", op.shape);
  for (const Joining::Part& part : op.parts) {
    if (part.length > 0) copy(context, output.narrow(op.axis, part.start, part.length), context.input(part.name));
  }
}

void cat_backward(const Context& context) {
  const Joining op(context);
  const Tensor upstream = context.grad_output(op.shape);
  for (const Joining::Part& part : op.parts) {
    if (!context.wants_grad(part.name)) continue;
    const Tensor gradient = context.gradient(part.name);
    if (part.length > 0) copy(context, gradient, upstream.narrow(op.axis, part.start, part.length));
  }
}

const Registration kPermute("permute", permute_forward, permute_backward);
const Registration kCat("cat", cat_forward, cat_backward, Mixing::kPromotion);

}  // namespace
}  // namespace opdiff::kernels::rearrange
