// A block's probabilities, and the gradients of its scores.
#include "ops/kernels/attention/attention_scores.hpp"
#include "ops/kernels/attention/attention.hpp"
#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/contract.hpp"

namespace opdiff::kernels {

void Attention::compute_scores(const Tensor& result, const Box& block) const {
  const Tensor entries = mask.slice(block);
  const bool additive = is_float(mask.dtype);
  const Tensor queries = queries_of(query, block);
  const Tensor keys = transposed(keys_of(key, block));
  if (softcap == 0) {
    return multiply(context_, result, queries, keys, {.scale = scale, .addend = additive ? &entries : nullptr});
  }
  const Tensor tanhs = context_.scratch("tanhs", result.dtype, result.shape);
  multiply(context_, tanhs, queries, keys, {.scale = scale / softcap});
  if (additive) copy(context_, result, entries);
  visit_float(query.dtype, [&]<class T>() {
    for_each(context_, walk(result.shape, {result.strides}),
             CapScores<Acc<T>>{result.data<Acc<T>>(), tanhs.data<Acc<T>>(), static_cast<Acc<T>>(softcap), additive});
  });
}

Tensor Attention::probabilities(const Box& block, void* lse) const {
  Tensor result = context_.scratch("probabilities", acc_dtype(query.dtype), block.size);
  compute_scores(result, block);
  const Tensor entries = mask.slice(block);
  const Index last = result.rank() - 1;
  visit_float(query.dtype, [&]<class T>() {
    reduce(context_, result.shape, {last},
           {result.strides, entries.strides, coordinate(last + 1, last - 1), coordinate(last + 1, last)},
           MaskedSoftmax<Acc<T>>{{},
                                 result.data<Acc<T>>(),
                                 is_float(mask.dtype) ? nullptr : entries.data<std::uint8_t>(),
                                 block.start[last - 1] + lowest,
                                 block.start[last - 1] + highest,
                                 static_cast<Acc<T>*>(lse),
                                 result.size(-1)},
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

Tensor Attention::product_gradients(const Box& block, const Tensor& upstream) const {
  Tensor result = score_gradients(block, upstream);
  if (softcap == 0) return result;
  const Tensor tanhs = context_.scratch("tanhs", result.dtype, result.shape);
  visit_float(query.dtype, [&]<class T>() {
    for_each(context_, walk(result.shape, {result.strides}),
             ThroughCap<Acc<T>>{result.data<Acc<T>>(), tanhs.data<Acc<T>>()});
  });
  return result;
}

}  // namespace opdiff::kernels
