// A block's probabilities, and the gradients of its scores.
#include "ops/kernels/layers/attention_scores.hpp"
#include "ops/kernels/core/contract.hpp"
#include "ops/kernels/layers/attention.hpp"

namespace opdiff::kernels {

Tensor Attention::probabilities(const Box& block) const {
  Tensor result = context_.scratch("probabilities", acc_dtype(query.dtype), block.size);
  const Tensor entries = mask.slice(block);
  const bool additive = is_float(mask.dtype);
  multiply(context_, result, queries_of(query, block), transposed(keys_of(key, block)),
           {.scale = scale, .addend = additive ? &entries : nullptr});

  const Index last = result.rank() - 1;
  visit_float(query.dtype, [&]<class T>() {
    reduce(context_, result.shape, {last},
           {result.strides, entries.strides, coordinate(last + 1, last - 1), coordinate(last + 1, last)},
           MaskedSoftmax<Acc<T>>{{},
                                 result.data<Acc<T>>(),
                                 additive ? nullptr : entries.data<std::uint8_t>(),
                                 block.start[last - 1],
                                 causal},
           kExpCost);
  });
  return result;
}

Tensor Attention::score_gradients(const Box& block, const Tensor& upstream) const {
  const Tensor weights = probabilities(block);
  Tensor result = context_.scratch("score gradients", weights.dtype, block.size);
  multiply(context_, result, queries_of(upstream, block), transposed(keys_of(value, block)));
  visit_float(query.dtype, [&]<class T>() {
    reduce(context_, result.shape, {result.rank() - 1}, {result.strides},
           ThroughSoftmax<Acc<T>>{{}, weights.data<Acc<T>>(), result.data<Acc<T>>()});
  });
  return result;
}

}  // namespace opdiff::kernels
