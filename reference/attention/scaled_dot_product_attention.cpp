// scaled_dot_product_attention: output = softmax(scale * query @ key^T + attn_mask) @ value, with the batch axes
// broadcast. A false entry of a bool mask hides a key, and `is_causal` hides the keys past the query's own position.
// docs/attention.md has the window, the soft cap and the log-sum-exp.
#include "reference/attention/attention.hpp"

namespace opdiff {
namespace {

// With grouped queries, a key's or value's heads stand for as many as the query has.
Dims batch_shape(const Tensor& operand, const Tensor& query, bool grouped) {
  require(operand.rank() >= (grouped ? 3 : 2), "\"{}\" has the shape {}, but needs at least {}", operand.name(),
          operand.shape(), grouped ? "3 axes with \"enable_gqa\"" : "2 axes");
  const Dims batch = operand.shape().part(0, operand.rank() - 2);
  if (!grouped || batch[-1] == query.size(-3)) return batch;
  require(batch[-1] > 0 && query.size(-3) % batch[-1] == 0, "the {} heads of \"{}\" do not divide the query's {}",
          batch[-1], operand.name(), query.size(-3));
  return batch.with(-1, query.size(-3));
}

void check_mask(Problem& problem, const Attention& attention, const Dims& scores) {
  const Tensor& mask = attention.mask;
  require(!problem.flag("is_causal"), "\"attn_mask\" cannot be given with \"is_causal\"");
  require(mask.dtype() == DType::boolean || mask.dtype() == problem.dtype,
          "\"attn_mask\" must be bool, or have the case's dtype");
  require(mask.rank() >= 2 && broadcast_shape(mask.shape(), scores) == scores,
          "\"attn_mask\" has the shape {}, but needs at least 2 axes, and to broadcast to {}", mask.shape(), scores);
  if (mask.dtype() == DType::boolean) problem.default_fill(mask, Fill::integers(0, 1));
}

void define_attention(Problem& problem) {
  Attention attention{.query = problem.input("query"),
                      .key = problem.input("key"),
                      .value = problem.input("value"),
                      .mask = problem.input("attn_mask"),
                      .bottom_right = problem.has("bottom_right") && problem.flag("bottom_right")};
  attention.read_attrs(problem);
  const auto batch = [&](const Tensor& operand) {
    return batch_shape(operand, attention.query, problem.flag("enable_gqa"));
  };
  const Dims query_batch = batch(attention.query);
  const Dims score_batch = broadcast_shape(query_batch, batch(attention.key));
  const std::int64_t queries = attention.query.size(-2);
  attention.rows = concat(broadcast_shape(score_batch, batch(attention.value)), queries);
  require(!problem.flag("enable_gqa") || attention.key.size(-3) == attention.value.size(-3),
          "with \"enable_gqa\", \"key\" and \"value\" need the same number of heads");
  require(attention.key.size(-1) == attention.depth(), "queries have {} features, but keys have {}", attention.depth(),
          attention.key.size(-1));
  require(attention.value.size(-2) == attention.most_keys(), "there are {} keys, but {} values", attention.most_keys(),
          attention.value.size(-2));
  if (attention.mask) check_mask(problem, attention, concat(score_batch, queries, attention.most_keys()));
  define_attention_outputs(problem, attention);
  define_attention_gradients(problem, attention);
}

void draw_mask(Draw& draw, const Dims& scores) {
  Dims shape = scores.from(static_cast<int>(draw.between(0, scores.rank() - 2)));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (draw.chance(0.25)) shape[axis] = 1;
  }
  if (draw.chance(0.5)) return draw.input("attn_mask", shape, Fill::integers(0, 1), DType::boolean);
  draw.input("attn_mask", shape);
}

void draw_attention(Draw& draw) {
  Dims batch = draw.sizes(draw.pick({0, 1, 2, 2, 2, 3}), 2);
  Dims shared = batch;
  if (batch.rank() > 0 && draw.chance(0.3)) {
    batch[-1] *= draw.between(1, 3);
    draw.attr("enable_gqa", true);
  } else if (batch.rank() > 0 && draw.chance(0.2)) {
    shared[static_cast<int>(draw.between(0, batch.rank() - 1))] = 1;
  }
  const std::int64_t queries = draw.size_or_zero(17);
  const std::int64_t keys = draw.size_or_zero(33);
  const std::int64_t depth = draw.size(17);
  const std::int64_t width = draw.chance(0.7) ? depth : draw.size(17);
  draw.input("query", concat(batch, queries, depth));
  draw.input("key", concat(shared, keys, depth));
  draw.input("value", concat(shared, keys, width));
  if (draw.chance(0.3)) draw.attr("scale", draw.pick({0.01, 0.3, 1.0}));
  if (draw.chance(0.3)) {
    draw.attr("is_causal", true);
  } else if (draw.chance(0.6)) {
    draw_mask(draw, concat(batch, queries, keys));
  }
  if (draw.chance(0.6)) return;
  if (draw.chance(0.5)) draw.attr("bottom_right", true);
  draw_attention_attrs(draw, keys);
}

const Registered attention(
    {.name = "scaled_dot_product_attention",
     .summary = "Each query's mean of the values, weighted by the softmax of its products with the keys.",
     .inputs = {input::real("query"), input::real("key"), input::real("value"), input::any("attn_mask").optional()},
     .attrs = {attr::flag("is_causal").or_else(false), attr::real("scale").optional(),
               attr::flag("enable_gqa").or_else(false), attr::flag("bottom_right").as_feature(),
               attr::integer("window_left").as_feature(), attr::integer("window_right").as_feature(),
               attr::real("softcap").as_feature(), attr::flag("return_lse").as_feature()},
     .define = define_attention,
     .draw = draw_attention});

}  // namespace
}  // namespace opdiff
