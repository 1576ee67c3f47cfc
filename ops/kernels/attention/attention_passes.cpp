// Attention's two passes. Each gradient recomputes the probabilities, so the workspace is a few blocks.
#include "ops/kernels/attention/attention.hpp"

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/contract.hpp"

namespace opdiff::kernels {
namespace {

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

void mask_gradient(const Context& context, const Attention& op, const Tensor& upstream, const Tensor& gradient) {
  const Index last = gradient.rank() - 1;
  const Tensor one = context.scratch("one", acc_dtype(gradient.dtype), Sizes(gradient.rank(), 1));
  fill(context, one, 1);
  sum_over_blocks(context, op, gradient, last, [&](const Tensor& sums, const Box& tile, const Box& block) {
    const Tensor scores = op.score_gradients(block, upstream);
    contract(context, sums, gradient.size(-1) == 1 ? scores : columns(scores, tile, last), one, {.addend = &sums});
  });
}

}  // namespace

void Attention::attend(const AttentionOutputs& outputs) const {
  const Tensor output = by_query_head(outputs.output);
  if (scores.back() == 0) {
    if (outputs.lse) fill(context_, *outputs.lse, -HUGE_VAL);
    return fill(context_, output, 0);
  }
  for (const Box& block : blocks(whole(scores))) {
    const Tensor lse = outputs.lse ? queries_of(by_query_head(*outputs.lse), block) : Tensor();
    const Tensor by_row = outputs.lse ? context_.scratch("lse", lse.dtype, lse.shape) : Tensor();
    multiply(context_, queries_of(output, block), probabilities(block, by_row.address), keys_of(value, block));
    if (outputs.lse) copy(context_, lse, by_row);
  }
}

void Attention::differentiate(const Tensor& grad_output,
                              const std::function<Tensor(const std::string&)>& gradient_of) const {
  const Tensor upstream = by_query_head(grad_output);
  const Index last = upstream.rank() - 1;
  const AddBlock to_query = [&](const Tensor& sums, const Box& tile, const Box& block) {
    multiply(context_, sums, product_gradients(block, upstream), columns(keys_of(key, block), tile, last),
             {.scale = scale, .addend = &sums});
  };
  const AddBlock to_key = [&](const Tensor& sums, const Box& tile, const Box& block) {
    multiply(context_, sums, transposed(columns(product_gradients(block, upstream), tile, last - 1)),
             columns(queries_of(query, block), tile, last), {.scale = scale, .addend = &sums});
  };
  const AddBlock to_value = [&](const Tensor& sums, const Box& tile, const Box& block) {
    multiply(context_, sums, transposed(columns(probabilities(block), tile, last - 1)),
             columns(queries_of(upstream, block), tile, last), {.addend = &sums});
  };
  if (context_.wants_grad("query"))
    sum_over_blocks(context_, *this, by_query_head(gradient_of("query")), last, to_query);
  if (context_.wants_grad("key")) sum_over_blocks(context_, *this, by_key_head(gradient_of("key")), last - 1, to_key);
  if (context_.wants_grad("value"))
    sum_over_blocks(context_, *this, by_key_head(gradient_of("value")), last - 1, to_value);
  if (context_.wants_grad("attn_mask"))
    mask_gradient(context_, *this, upstream, by_query_head(gradient_of("attn_mask")));
}

}  // namespace opdiff::kernels
