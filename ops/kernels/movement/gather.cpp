// gather and scatter_add, which have an index for each element.
#include "ops/kernels/movement/indexed.hpp"

namespace opdiff::kernels::gather {
namespace {

Lookup lookup_of(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor index = context.any_input("index");
  const Index dim = wrap_axis(context.integer("dim"), input.rank());
  require(index.rank() == input.rank(), "index must have the input's rank");
  for (Index axis = 0; axis < input.rank(); ++axis) {
    require(axis == dim || index.shape[axis] <= input.shape[axis], "index may be larger than input only along dim");
  }
  return {with_an_axis(index), dim};
}

// The corner of `src`, or of its gradient, that the index covers.
Tensor covered(const Context& context, Tensor src) {
  const Sizes shape = context.any_input("index").shape;
  require(std::ranges::equal(shape, src.shape, std::less_equal<>()), "index must fit in src");
  src.shape = shape;
  return with_an_axis(src);
}

void gather_forward(const Context& context) {
  const Lookup lookup = lookup_of(context);
  const Tensor input = with_an_axis(context.input("input"));
  check_indices(context, lookup.index, input.shape[lookup.dim]);
  take(context, with_an_axis(context.output("output", context.any_input("index").shape)), input, lookup);
}

void gather_backward(const Context& context) {
  const Tensor upstream = with_an_axis(context.grad_output(context.any_input("index").shape));
  add_at(context, with_an_axis(context.gradient("input")), nullptr, upstream, lookup_of(context));
}

void scatter_add_forward(const Context& context) {
  const Lookup lookup = lookup_of(context);
  const Tensor src = covered(context, context.input("src"));
  const Tensor input = with_an_axis(context.input("input"));
  check_indices(context, lookup.index, input.shape[lookup.dim]);
  add_at(context, with_an_axis(context.output("output", context.input("input").shape)), &input, src, lookup);
}

void scatter_add_backward(const Context& context) {
  const Tensor upstream = context.grad_output(context.input("input").shape);
  if (context.wants_grad("input")) copy(context, context.gradient("input"), upstream);
  if (!context.wants_grad("src")) return;
  const Tensor gradient = context.gradient("src");
  const Tensor corner = covered(context, gradient);
  if (corner.count() < gradient.count()) fill(context, gradient, 0);
  take(context, corner, with_an_axis(upstream), lookup_of(context));
}

const Registration kGather("gather", gather_forward, gather_backward);
const Registration kScatterAdd("scatter_add", scatter_add_forward, scatter_add_backward);

}  // namespace
}  // namespace opdiff::kernels::gather
