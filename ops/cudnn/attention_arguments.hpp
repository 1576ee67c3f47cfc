// A case of scaled_dot_product_attention, as cuDNN's fused kernels take it.
#pragma once

#include "ops/cudnn/graph_builder.hpp"

namespace opdiff::cudnn {

/// Every tensor has the axes [batch, heads, tokens, features].
struct Attention {
  /// Declines what cuDNN lacks, or would compute with another meaning.
  explicit Attention(const Plan& plan);

  std::int64_t queries() const { return query.shape[2]; }
  std::int64_t keys() const { return key.shape[2]; }
  Sizes scores_shape() const { return {query.shape[0], query.shape[1], queries(), keys()}; }
  /// With one value for each query.
  Sizes rows_shape() const { return {query.shape[0], query.shape[1], queries(), 1}; }

  Operand query, key, value;
  std::optional<Operand> mask;
  Sizes output_shape;  ///< As the case has it.
  float scale;
  /// How many keys before and after its own position a query sees, if not all.
  std::optional<std::int32_t> before, after;
  /// The last query has the position of the last key, which is not that of its own index.
  bool from_the_end;
};

/// Of 4 axes, with the features side by side and aligned.
Operand as_heads(const Operand& operand);

}  // namespace opdiff::cudnn
