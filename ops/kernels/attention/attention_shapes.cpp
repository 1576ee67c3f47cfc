// Attention's arguments, and the views that line its tensors up.
#include "ops/kernels/attention/attention.hpp"
#include "ops/kernels/core/backend.hpp"

namespace opdiff::kernels {
namespace {

Sizes batch_of(const Tensor& tensor) { return {tensor.shape.begin(), tensor.shape.end() - 2}; }

bool is_set(const Context& context, const char* flag) { return context.has_attr(flag) && context.flag(flag); }

Index window_side(const Context& context, const char* name) {
  if (!context.has_attr(name)) return Attention::kNoLimit;
  require(context.integer(name) >= 0, "a window must not be negative");
  return lesser(context.integer(name), Attention::kNoLimit);
}

}  // namespace

AttentionOutputs::AttentionOutputs(const Context& context, const Sizes& shape)
    : output(context.output("output", shape)) {
  if (!is_set(context, "return_lse")) return;
  lse = context.output("lse", acc_dtype(output.dtype), {shape.begin(), shape.end() - 1}).unsqueeze(output.rank() - 1);
}

Attention::Attention(const Context& context)
    : query(context.input("query")), key(context.input("key")), value(context.input("value")), context_(context) {
  line_up(context.flag("enable_gqa"), is_set(context, "bottom_right"));
}

Attention::Attention(const Context& context, Tensor queries, Tensor keys, Tensor values)
    : query(std::move(queries)), key(std::move(keys)), value(std::move(values)), context_(context) {
  line_up(true, true);
}

void Attention::line_up(bool grouped, bool bottom_right) {
  require(is_float(query.dtype), "attention needs a floating-point dtype");
  require(std::min({query.rank(), key.rank(), value.rank()}) >= (grouped ? 3 : 2),
          "query, key and value need 2 axes, and one of heads for enable_gqa");
  require(query.size(-1) == key.size(-1), "query and key differ in their features");
  require(key.size(-2) == value.size(-2), "key and value differ in their length");
  require(!grouped || key.size(-3) == value.size(-3), "key and value differ in their heads");
  Sizes key_batch = batch_of(key);
  Sizes value_batch = batch_of(value);
  if (grouped && key.size(-3) != query.size(-3)) {
    key_heads_ = key.size(-3);
    require(key_heads_ > 0 && query.size(-3) % key_heads_ == 0, "the key's heads must divide the query's");
    key_batch.back() = value_batch.back() = query.size(-3);
  }
  const Sizes score_batch = broadcast(batch_of(query), key_batch);
  const Sizes batch = broadcast(score_batch, value_batch);
  output_shape = join(batch, {query.size(-2), value.size(-1)});
  rank_ = static_cast<Index>(output_shape.size());

  read_attrs(bottom_right);
  read_mask(score_batch);
  mask = by_query_head(mask.expand(join(batch, {query.size(-2), key.size(-2)})));
  scores = mask.shape;
  query = by_query_head(query);
  key = by_key_head(key);
  value = by_key_head(value);
}

void Attention::read_attrs(bool bottom_right) {
  scale = context_.has_attr("scale") ? context_.real("scale") : 1 / std::sqrt(greater(query.size(-1), 1));
  if (context_.has_attr("softcap")) {
    softcap = context_.real("softcap");
    require(softcap > 0 && std::isfinite(softcap), "softcap must be finite and above 0");
  }
  const Index shift = bottom_right ? key.size(-2) - query.size(-2) : 0;
  const Index right = window_side(context_, "window_right");
  lowest = shift - window_side(context_, "window_left");
  highest = shift + (context_.flag("is_causal") ? 0 : right);
}

void Attention::read_mask(const Sizes& score_batch) {
  mask.dtype = plugin::kBool;  // An absent mask is a bool one with no address.
  if (!context_.has_input("attn_mask")) return;
  mask = context_.any_input("attn_mask");
  require(!context_.flag("is_causal"), "attn_mask and is_causal exclude each other");
  require(same(mask.dtype, plugin::kBool) || same(mask.dtype, query.dtype), "attn_mask must be bool, or as the query");
  require(mask.rank() >= 2, "attn_mask needs at least 2 axes");
  mask = mask.expand(join(score_batch, {query.size(-2), key.size(-2)}));
}

Tensor Attention::by_query_head(const Tensor& tensor) const {
  Tensor full = tensor.unsqueeze(0, rank_ - tensor.rank());
  if (key_heads_ == 0) return full;
  return full.size(-3) == 1 ? full.unsqueeze(rank_ - 3)
                            : full.split(rank_ - 3, {key_heads_, full.size(-3) / key_heads_});
}

Tensor Attention::by_key_head(const Tensor& tensor) const {
  return tensor.unsqueeze(0, rank_ - tensor.rank()).unsqueeze(rank_ - 2, key_heads_ == 0 ? 0 : 1);
}

std::vector<Box> Attention::blocks(const Box& region) const {
  const Index rows = greater(1, context_.backend().limits().staging / greater(scores.back(), 1));
  return tiles(region, axis_range(0, query.rank() - 1), rows);
}

Tensor Attention::queries_of(const Tensor& tensor, Box block) {
  block.size.back() = tensor.size(-1);
  return tensor.slice(block);
}

Tensor Attention::keys_of(const Tensor& tensor, Box block) {
  block.start[tensor.rank() - 2] = 0;
  block.size[tensor.rank() - 2] = tensor.size(-2);
  return queries_of(tensor, std::move(block));
}

}  // namespace opdiff::kernels
