// permute and cat, which are copies between views.
#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels::rearrange {
namespace {

Sizes permutation(const Context& context, Index rank) {
  Sizes axes = context.integers("dims");
  for (Index& axis : axes) axis = wrap_axis(axis, rank);
  require(std::ranges::is_permutation(axes, axis_range(0, rank)), "dims must name each axis once");
  return axes;
}

void permute_forward(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor view = input.arrange(permutation(context, input.rank()));
  copy(context, context.output("output", view.shape), view);
}

void permute_backward(const Context& context) {
  const Tensor gradient = context.gradient("input");
  const Tensor view = gradient.arrange(permutation(context, gradient.rank()));
  copy(context, view, context.grad_output(view.shape));
}

struct Joining {
  struct Part {
    std::string name;
    Index start, length;
  };

  explicit Joining(const Context& context) {
    // A part of shape [0] goes with any shape, so the first other part sets it.
    const Sizes placeholder{0};
    shape = placeholder;
    for (std::string name = "tensors_0"; context.has_input(name); name = "tensors_" + std::to_string(parts.size())) {
      parts.push_back({name, 0, 0});
      if (shape == placeholder) shape = context.input(name).shape;
    }
    require(!parts.empty() && !shape.empty(), "cat needs tensors with at least one axis");
    dim = wrap_axis(context.integer("dim"), std::ssize(shape));
    shape[dim] = 0;
    for (Part& part : parts) {
      Sizes own = context.input(part.name).shape;
      if (own == placeholder) continue;
      require(own.size() == shape.size(), "the tensors must have the same rank");
      part.start = shape[dim];
      part.length = own[dim];
      own[dim] = shape[dim];
      require(own == shape, "the tensors may differ only along dim");
      shape[dim] += part.length;
    }
  }

  std::vector<Part> parts;
  Sizes shape;
  Index dim = 0;
};

void cat_forward(const Context& context) {
  const Joining op(context);
  const Tensor output = context.output("output", op.shape);
  for (const Joining::Part& part : op.parts) {
    if (part.length > 0) copy(context, output.narrow(op.dim, part.start, part.length), context.input(part.name));
  }
}

void cat_backward(const Context& context) {
  const Joining op(context);
  const Tensor upstream = context.grad_output(op.shape);
  for (const Joining::Part& part : op.parts) {
    if (!context.wants_grad(part.name)) continue;
    const Tensor gradient = context.gradient(part.name);
    if (part.length > 0) copy(context, gradient, upstream.narrow(op.dim, part.start, part.length));
  }
}

const Registration kPermute("permute", permute_forward, permute_backward);
const Registration kCat("cat", cat_forward, cat_backward, Mixing::kPromotion);

}  // namespace
}  // namespace opdiff::kernels::rearrange
