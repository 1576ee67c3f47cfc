// Attention over blocks of queries: a block's scores are one matrix product, and are turned into probabilities in
// place.
#pragma once

#include <functional>
#include <optional>

#include "ops/kernels/core/context.hpp"

namespace opdiff::kernels {

struct AttentionOutputs {
  /// Asks for them.
  AttentionOutputs(const Context& context, const Sizes& shape);

  Tensor output;
  std::optional<Tensor> lse;  ///< With a last axis of size 1.
};

/// All its tensors have one rank. With grouped queries, the axis of heads is two: the key's head, and the query's place
/// in that head's group. A "block" is a box of `scores` that holds whole rows.
class Attention {
 public:
  static constexpr Index kNoLimit = Index{1} << 61;

  /// For scaled_dot_product_attention.
  explicit Attention(const Context& context);
  /// For one sequence of a batch. Its tensors are [heads, tokens, features], and its queries are its last tokens.
  Attention(const Context& context, Tensor queries, Tensor keys, Tensor values);

  /// A tensor shaped like the query, the mask or the output, in that rank.
  Tensor by_query_head(const Tensor& tensor) const;
  /// The same for one shaped like the key or the value.
  Tensor by_key_head(const Tensor& tensor) const;

  void attend(const AttentionOutputs& outputs) const;
  /// The backward pass. `gradient_of` gives the place for that of an input.
  void differentiate(const Tensor& grad_output, const std::function<Tensor(const std::string&)>& gradient_of) const;

  std::vector<Box> blocks(const Box& region) const;
  /// The part of a tensor with a row for each query that a block reads, and of one with a row for each key.
  static Tensor queries_of(const Tensor& tensor, Box block);
  static Tensor keys_of(const Tensor& tensor, Box block);

  /// All are in scratch memory, in the type of the arithmetic. `lse` has room for a number for each row of the block.
  Tensor probabilities(const Box& block, void* lse = nullptr) const;
  Tensor score_gradients(const Box& block, const Tensor& upstream) const;
  /// Those of the scores before the soft cap.
  Tensor product_gradients(const Box& block, const Tensor& upstream) const;

  Tensor query, key, value, mask;
  Sizes scores;        ///< The batch axes, the queries and the keys.
  Sizes output_shape;  ///< As the case has it.
  double scale = 1;
  double softcap = 0;             ///< 0 for none.
  Index lowest = 0, highest = 0;  ///< Query i sees the keys from i + lowest to i + highest.

 private:
  void line_up(bool grouped, bool bottom_right);
  void read_attrs(bool bottom_right);
  void read_mask(const Sizes& score_batch);
  void compute_scores(const Tensor& result, const Box& block) const;

  const Context& context_;
  Index rank_ = 0;       ///< Of the output.
  Index key_heads_ = 0;  ///< 0 unless the queries are grouped.
};

}  // namespace opdiff::kernels
