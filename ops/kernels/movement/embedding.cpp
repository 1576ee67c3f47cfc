// embedding and index_add, which have an index for each slice.
#include "ops/kernels/movement/indexed.hpp"

namespace opdiff::kernels::embedding {
namespace {

// The weight's rows line up with the indices' last axis, and broadcast over their others.
struct Embedding {
  explicit Embedding(const Context& context) : weight(context.input("weight")) {
    require(weight.rank() == 2, "weight must be a matrix");
    const Tensor input = context.any_input("input");
    const Tensor index = with_an_axis(input);
    output_shape = join(input.shape, {weight.shape[1]});
    lookup = {index.unsqueeze(index.rank()), index.rank() - 1};
    if (!context.has_attr("padding_idx")) return;
    const Index row = context.integer("padding_idx");
    require(-weight.shape[0] <= row && row < weight.shape[0], "padding_idx is out of range");
    lookup.ignored = row < 0 ? row + weight.shape[0] : row;
  }

  Tensor aligned(const Tensor& tensor) const { return tensor.unsqueeze(0, lookup.index.rank() - tensor.rank()); }

  Tensor weight;
  Sizes output_shape;
  Lookup lookup{};
};

void embedding_forward(const Context& context) {
  const Embedding op(context);
  check_indices(context, op.lookup.index, op.weight.shape[0]);
  take(context, op.aligned(context.output("output", op.output_shape)), op.aligned(op.weight), op.lookup);
}

void embedding_backward(const Context& context) {
  const Embedding op(context);
  const Tensor upstream = op.aligned(context.grad_output(op.output_shape));
  add_at(context, op.aligned(context.gradient("weight")), nullptr, upstream, op.lookup);
}

Lookup index_add_lookup(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor index = with_an_axis(context.any_input("index"));
  const Index dim = wrap_axis(context.integer("dim"), input.rank());
  require(index.rank() == 1, "index must be a vector");
  const Tensor source = context.input("source");
  Sizes shape = with_an_axis(input).shape;
  shape[dim] = index.count();
  require(source.rank() == input.rank() && with_an_axis(source).shape == shape,
          "source must have the input's shape, but the index's length along dim");
  return {index.unsqueeze(1, std::ssize(shape) - 1 - dim).unsqueeze(0, dim), dim, context.real("alpha")};
}

void index_add_forward(const Context& context) {
  const Lookup lookup = index_add_lookup(context);
  const Tensor input = with_an_axis(context.input("input"));
  check_indices(context, lookup.index, input.shape[lookup.dim]);
  const Tensor output = with_an_axis(context.output("output", context.input("input").shape));
  add_at(context, output, &input, with_an_axis(context.input("source")), lookup);
}

void index_add_backward(const Context& context) {
  const Tensor upstream = context.grad_output(context.input("input").shape);
  if (context.wants_grad("input")) copy(context, context.gradient("input"), upstream);
  if (!context.wants_grad("source")) return;
  take(context, with_an_axis(context.gradient("source")), with_an_axis(upstream), index_add_lookup(context));
}

const Registration kEmbedding("embedding", embedding_forward, embedding_backward);
const Registration kIndexAdd("index_add", index_add_forward, index_add_backward);

}  // namespace
}  // namespace opdiff::kernels::embedding
