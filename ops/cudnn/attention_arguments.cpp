#include "ops/cudnn/attention_arguments.hpp"

#include <cmath>

#include "ops/arguments/shapes.hpp"

namespace opdiff::cudnn {
namespace {

using plugin::supported_if;

// cuDNN counts positions in f32 where it compares them with a window.
constexpr std::int64_t kMostTokens = 1 << 23;

/// A window that reaches past every key is none.
std::optional<std::int32_t> side_of_window(const common::Call& call, const char* name, std::int64_t reach) {
  if (!call.has_attr(name)) return std::nullopt;
  plugin::require(call.integer(name) >= 0, "a window must not be negative");
  return call.integer(name) < reach ? std::optional(static_cast<std::int32_t>(call.integer(name))) : std::nullopt;
}

void check_attention_shapes(const Attention& op, bool grouped) {
  const auto& [query, key, value] = std::tie(op.query.shape, op.key.shape, op.value.shape);
  plugin::require(query[3] == key[3], "query and key differ in their features");
  plugin::require(key[2] == value[2], "key and value differ in their length");
  supported_if(
      query[0] == key[0] && key[0] == value[0] && key[1] == value[1] && (grouped || key[1] == 1 || key[1] == query[1]),
      "cuDNN's attention broadcasts only one head of keys and values");
  supported_if(query[1] % key[1] == 0, "cuDNN's attention needs the key's heads to divide the query's");
  supported_if(std::max(query[2], key[2]) <= kMostTokens, "cuDNN's attention takes at most 2^23 tokens");
}

Operand additive_mask(const Plan& plan, const Sizes& scores) {
  const common::Call& call = plan.call();
  plugin::require(!call.flag("is_causal"), "attn_mask and is_causal exclude each other");
  supported_if(!plugin::same(call.input("attn_mask").dtype, plugin::kBool), "cuDNN's attention takes no bool mask");
  supported_if(!call.wants_grad("attn_mask"), "the gradient of a mask is not tested on cuDNN");
  const Operand given = plan.input("attn_mask");
  plugin::require(given.shape.size() >= 2, "attn_mask needs at least 2 axes");
  supported_if(std::ssize(given.shape) <= call.input("query").ndim, "the mask has more axes than the query");
  Operand mask = tidied(given.with_rank(4));
  plugin::require(arguments::broadcast(mask.shape, scores) == scores, "attn_mask does not broadcast to the scores");
  supported_if(mask.shape[2] == scores[2] && mask.shape[3] == scores[3] && mask.strides[3] == 1,
               "cuDNN's attention needs a mask with a dense row for each query");
  return mask;
}

}  // namespace

Operand as_heads(const Operand& operand) {
  supported_if(operand.dtype.bits == 16, "cuDNN's attention takes f16 and bf16");
  supported_if(operand.shape.size() >= 2 && operand.shape.size() <= 4, "cuDNN's attention takes 2 to 4 axes");
  Operand view = tidied(operand.with_rank(4));
  supported_if(view.strides[3] == 1, "cuDNN's attention needs the features of a head side by side");
  // cuDNN plans for any alignment, but its frontend library describes every tensor as aligned to 16 bytes.
  const auto is_aligned = [](std::int64_t stride) { return stride == 1 || stride % 8 == 0; };
  supported_if(view.shape[3] % 8 == 0, "cuDNN's attention needs head sizes that divide by 8");
  supported_if(view.alignment >= 16 && std::ranges::all_of(view.strides, is_aligned),
               "cuDNN's attention needs each token's features aligned to 16 bytes");
  return view;
}

Attention::Attention(const Plan& plan)
    : query(as_heads(plan.input("query"))), key(as_heads(plan.input("key"))), value(as_heads(plan.input("value"))) {
  const common::Call& call = plan.call();
  // Earlier versions have limits and faults of their own, which NVIDIA's frontend library works around.
  supported_if(cudnnGetVersion() >= 91002, "attention is tested from cuDNN 9.10.2 on");
  supported_if(!call.has_attr("softcap"), "a soft cap is not tested on cuDNN");
  const int rank = call.input("query").ndim;
  supported_if(call.input("key").ndim == rank && call.input("value").ndim == rank,
               "cuDNN's attention needs one rank for query, key and value");
  plugin::require(rank > 2 || !call.flag("enable_gqa"), "enable_gqa needs an axis of heads");
  check_attention_shapes(*this, call.flag("enable_gqa"));
  output_shape = arguments::shape_of(call, "query");
  output_shape.back() = value.shape[3];
  if (call.has_input("attn_mask")) mask = additive_mask(plan, scores_shape());
  scale = static_cast<float>(call.has_attr("scale") ? call.real("scale") : 1 / std::sqrt(query.shape[3]));

  before = side_of_window(call, "window_left", queries() + keys());
  after = side_of_window(call, "window_right", queries() + keys());
  if (call.flag("is_causal")) after = 0;
  from_the_end = arguments::is_set(call, "bottom_right") && queries() != keys() && (before || after);
  supported_if(queries() <= keys() || !(before || from_the_end),
               "cuDNN takes no more queries than keys with a left window or a mask from the bottom right");
  supported_if(!mask || !from_the_end, "cuDNN takes no attn_mask beside a mask from the bottom right");
}

}  // namespace opdiff::cudnn
