// One query's part in scaled_dot_product_attention: its weights over the keys, its output, and their gradients.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

struct Attention {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor mask;
  Dims rows;  ///< The output's shape without its last axis: the batch axes, and then the queries.
  bool causal = false;
  std::optional<double> given_scale;

  std::int64_t keys() const { return key.size(-2); }
  std::int64_t depth() const { return query.size(-1); }
  std::int64_t width() const { return value.size(-1); }
  /// The constant stands for a key's exponential, and keeps a row too long for memory from being computed.
  double row_cost() const { return keys() * (64.0 + depth() + 2.0 * width()); }
  /// Of one GEMM over every pair of a query and a key, with this many features. A causal one needs about half.
  double products(std::int64_t features) const {
    return static_cast<double>(element_count(rows)) * keys() * features / (causal ? 2 : 1);
  }

  Num scale() const;
  /// The batch of an operand that a row reads. A shorter axis, broadcast or of grouped heads, repeats each entry.
  Dims batch_of(const Tensor& operand, const Dims& row) const;
};

class AttentionRow {
 public:
  AttentionRow(const Attention& attention, const Dims& row);

  /// Adds `weight * factor` for key j. Kernels may skip a key that the row cannot see, or multiply it by 0.
  void add_term(Sum& sum, std::int64_t j, const Num& weight, const Num& factor) const;

  const Dims& index() const { return row_; }
  Num query(std::int64_t e) const { return attention_.query(query_batch_, row_[-1], e); }
  Num key(std::int64_t j, std::int64_t e) const { return attention_.key(key_batch_, j, e); }
  const Num& probability(std::int64_t j) const { return probabilities_[j]; }
  Num output(std::int64_t e) const;

  /// The gradients of the scores: probability * (upstream . value - upstream . output).
  struct ScoreGradients {
    /// As if the last product, which all keys share, were exact.
    std::vector<Num> about_shared;
    double shared_bound = 0;
  };
  ScoreGradients score_gradients(const Tensor& grad) const;

 private:
  Num score(std::int64_t j, const Num& scale);

  const Attention& attention_;
  Dims row_;
  Dims query_batch_;
  Dims key_batch_;
  Dims value_batch_;
  std::vector<bool> hidden_;
  std::vector<Num> probabilities_;
};

void define_attention_gradients(Problem& problem, const Attention& attention);

}  // namespace opdiff
