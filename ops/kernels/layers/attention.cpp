// scaled_dot_product_attention. Each gradient recomputes the probabilities, so the workspace is a few blocks.
#include "ops/kernels/layers/attention.hpp"

#include <functional>

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/contract.hpp"

namespace opdiff::kernels {
namespace {

void forward(const Context& context) { Attention(context).attend(); }

/// `add_block(sums, tile, block)` adds one block's share to the sums that it reaches within one tile of the gradient.
using AddBlock = std::function<void(const Tensor& sums, const Box& tile, const Box& block)>;

/// The gradient's first `shared_axes` axes are those of the scores too, unless they are broadcast.
void sum_over_blocks(const Context& context, const Attention& op, const Tensor& gradient, Index shared_axes,
                     const AddBlock& add_block) {
  accumulate(context, gradient, gradient.size(-2) * gradient.size(-1), [&](const Tensor& sums, const Box& tile) {
    fill(context, sums, 0);
    Box region = whole(op.scores);
    for (Index axis = 0; axis < shared_axes; ++axis) {
      if (gradient.shape[axis] == 1) continue;
      region.start[axis] = tile.start[axis];
      region.size[axis] = tile.size[axis];
    }
    for (const Box& block : op.blocks(region)) {
      Box reached = whole(sums.shape);
      for (Index axis = 0; axis < shared_axes; ++axis) {
        reached.start[axis] = block.start[axis] - region.start[axis];
        reached.size[axis] = block.size[axis];
      }
      add_block(sums.slice(reached), tile, block);
    }
  });
}

/// The last axis of `matrices`, cut to what the tile has on its axis `axis`.
Tensor columns(const Tensor& matrices, const Box& tile, Index axis) {
  return matrices.narrow(matrices.rank() - 1, tile.start[axis], tile.size[axis]);
}

void mask_gradient(const Context& context, const Attention& op, const Tensor& upstream) {
  const Tensor gradient = op.by_query_head(context.gradient("attn_mask"));
  const Index last = gradient.rank() - 1;
  const Tensor one = context.scratch("one", acc_dtype(gradient.dtype), Sizes(gradient.rank(), 1));
  fill(context, one, 1);
  sum_over_blocks(context, op, gradient, last, [&](const Tensor& sums, const Box& tile, const Box& block) {
    const Tensor scores = op.score_gradients(block, upstream);
    contract(context, sums, gradient.size(-1) == 1 ? scores : columns(scores, tile, last), one, {.addend = &sums});
  });
}

void backward(const Context& context) {
  const Attention op(context);
  const Tensor upstream = op.by_query_head(context.grad_output(op.output_shape));
  const Index last = upstream.rank() - 1;
  const AddBlock to_query = [&](const Tensor& sums, const Box& tile, const Box& block) {
    multiply(context, sums, op.score_gradients(block, upstream), columns(Attention::keys_of(op.key, block), tile, last),
             {.scale = op.scale, .addend = &sums});
  };
  const AddBlock to_key = [&](const Tensor& sums, const Box& tile, const Box& block) {
    multiply(context, sums, transposed(columns(op.score_gradients(block, upstream), tile, last - 1)),
             columns(Attention::queries_of(op.query, block), tile, last), {.scale = op.scale, .addend = &sums});
  };
  const AddBlock to_value = [&](const Tensor& sums, const Box& tile, const Box& block) {
    multiply(context, sums, transposed(columns(op.probabilities(block), tile, last - 1)),
             columns(Attention::queries_of(upstream, block), tile, last), {.addend = &sums});
  };
  if (context.wants_grad("query"))
    sum_over_blocks(context, op, op.by_query_head(context.gradient("query")), last, to_query);
  if (context.wants_grad("key"))
    sum_over_blocks(context, op, op.by_key_head(context.gradient("key")), last - 1, to_key);
  if (context.wants_grad("value"))
    sum_over_blocks(context, op, op.by_key_head(context.gradient("value")), last - 1, to_value);
  if (context.wants_grad("attn_mask")) mask_gradient(context, op, upstream);
}

const Registration kAttention("scaled_dot_product_attention", forward, backward);

}  // namespace

void Attention::attend() const {
  const Tensor output = by_query_head(context_.output("output", output_shape));
  if (scores.back() == 0) return fill(context_, output, 0);
  for (const Box& block : blocks(whole(scores))) {
    multiply(context_, queries_of(output, block), probabilities(block), keys_of(value, block));
  }
}

}  // namespace opdiff::kernels
