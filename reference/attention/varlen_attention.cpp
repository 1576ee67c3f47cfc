// varlen_attention: attention within each of several sequences, whose tokens lie end to end. A sequence's queries are
// its last tokens, so a causal mask starts from the bottom right.
#include "reference/attention/attention.hpp"

namespace opdiff {
namespace {

void define_varlen_attention(Problem& problem) {
  Attention attention{.query = problem.input("query"),
                      .key = problem.input("key"),
                      .value = problem.input("value"),
                      .bottom_right = true};
  attention.read_attrs(problem);
  for (const Tensor& operand : {attention.query, attention.key, attention.value}) {
    require_axes(operand, 3, "tokens, heads, features");
  }
  require_matching_heads(attention.query, attention.key, attention.value);
  const Counts queries = read_starts(problem, problem.input("cu_seqlens_q"), attention.query.size(0));
  const Counts keys = read_starts(problem, problem.input("cu_seqlens_k"), attention.key.size(0), queries);
  require(queries.size() == keys.size(), R"("cu_seqlens_q" has {} entries, but "cu_seqlens_k" has {})", queries.size(),
          keys.size());
  attention.sequences = std::make_shared<Sequences>(queries, keys);
  attention.rows = attention.query.shape().part(0, 2);
  define_attention_outputs(problem, attention);
  define_attention_gradients(problem, attention);
}

void draw_varlen_attention(Draw& draw) {
  const std::int64_t sequences = draw.size(5);
  const std::int64_t queries = draw.size_or_zero(17);
  const std::int64_t keys = draw.chance(0.3) ? queries : draw.size_or_zero(40);
  const std::int64_t heads = draw.size(2);
  const std::int64_t depth = draw.size(17);
  const DType offsets = draw.pick({DType::i32, DType::i64});
  draw.input("query", {queries, heads * draw.size(3), depth});
  draw.input("key", {keys, heads, depth});
  draw.input("value", {keys, heads, draw.chance(0.7) ? depth : draw.size(17)});
  for (const char* name : {"cu_seqlens_q", "cu_seqlens_k"}) draw.input(name, {sequences + 1}, {}, offsets);
  if (draw.chance(0.3)) draw.attr("scale", draw.pick({0.01, 0.3, 1.0}));
  if (draw.chance(0.5)) draw.attr("is_causal", true);
  draw_attention_attrs(draw, keys);
}

const Registered varlen_attention({.name = "varlen_attention",
                                   .summary = "Attention within each of several sequences that lie end to end.",
                                   .inputs = {input::real("query"), input::real("key"), input::real("value"),
                                              input::index("cu_seqlens_q"), input::index("cu_seqlens_k")},
                                   .attrs = attention_attrs(),
                                   .define = define_varlen_attention,
                                   .draw = draw_varlen_attention});

}  // namespace
}  // namespace opdiff
