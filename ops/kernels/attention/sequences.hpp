// Batches whose sequences differ in length. The host reads the lengths, and gives each sequence to Attention in turn.
#pragma once

#include "ops/kernels/attention/attention.hpp"

namespace opdiff::kernels {

struct Sequence {
  Index number;
  Index first_query, queries;
  Index first_key, keys;

  /// Its part of a tensor of [tokens, heads, features], as [heads, tokens, features].
  Tensor queries_of(const Tensor& tokens) const { return by_head(tokens.narrow(0, first_query, queries)); }
  Tensor keys_of(const Tensor& tokens) const { return by_head(tokens.narrow(0, first_key, keys)); }
  AttentionOutputs outputs_of(AttentionOutputs all) const;

  static Tensor by_head(const Tensor& tokens) { return tokens.arrange({1, 0, 2}); }
};

/// Indices, in row-major order. While planning there are none to read, and all are 0.
Sizes read_indices(const Context& context, const Tensor& indices);
/// Running sums of lengths, which must end at `total`. While planning, the lengths are even.
Sizes read_starts(const Context& context, const Tensor& offsets, Index total);
/// Without the empty ones. Those with the most keys come first, so that scratch memory seldom has to grow. Planning
/// takes only one.
std::vector<Sequence> sequences_of(const Context& context, const Sizes& query_starts, const Sizes& key_starts);

}  // namespace opdiff::kernels
