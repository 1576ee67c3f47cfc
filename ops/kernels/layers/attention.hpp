// Attention over blocks of queries: a block's scores are one matrix product, and are turned into probabilities in
// place.
#pragma once

#include "ops/kernels/core/context.hpp"

namespace opdiff::kernels {

/// All its tensors have one rank. With grouped queries, the axis of heads is two: the key's head, and the query's place
/// in that head's group. A "block" is a box of `scores` that holds whole rows.
class Attention {
 public:
  explicit Attention(const Context& context);

  /// A tensor shaped like the query, the mask or the output, in that rank.
  Tensor by_query_head(const Tensor& tensor) const;
  /// The same for one shaped like the key or the value.
  Tensor by_key_head(const Tensor& tensor) const;

  /// The forward pass.
  void attend() const;

  std::vector<Box> blocks(const Box& region) const;
  /// The part of a tensor with a row for each query that a block reads, and of one with a row for each key.
  static Tensor queries_of(const Tensor& tensor, Box block);
  static Tensor keys_of(const Tensor& tensor, Box block);

  /// Both are in scratch memory, in the type of the arithmetic.
  Tensor probabilities(const Box& block) const;
  Tensor score_gradients(const Box& block, const Tensor& upstream) const;

  Tensor query, key, value, mask;
  Sizes scores;        ///< The batch axes, the queries and the keys.
  Sizes output_shape;  ///< As the case has it.
  double scale;
  bool causal;

 private:
  void read_mask(const Sizes& score_batch);

  const Context& context_;
  Index rank_;           ///< Of the output.
  Index key_heads_ = 0;  ///< 0 unless the queries are grouped.
};

}  // namespace opdiff::kernels
