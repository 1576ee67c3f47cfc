// One query's part in scaled_dot_product_attention: its weights over the keys, its output, and their gradients.
#pragma once

#include "harness/definition/op.hpp"
#include "reference/layers/attention_weights.hpp"

namespace opdiff {

/// A score with a wider bound than this keeps it. Interval arithmetic then says more than the size of its error does.
inline constexpr double kWidestDrift = 2;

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
  /// The box of `rows` that read one entry of an operand: its extent, and where it starts for the element `at`.
  /// `by_query` says that the operand's second last axis runs over the queries, and not the keys.
  Dims readers_of(const Tensor& operand, bool by_query) const;
  Dims first_reader(const Tensor& operand, bool by_query, const Dims& at) const;
};

class AttentionRow {
 public:
  AttentionRow(const Attention& attention, const Dims& row);

  /// Adds `weight * factor` for key j, which may be hidden.
  void add_term(WeightedSum& sum, std::int64_t j, const Weight& weight, const Num& factor) const {
    keys_[j].hidden ? sum.add_hidden(weight, factor) : sum.add(weight, factor);
  }

  const Dims& index() const { return row_; }
  Num query(std::int64_t e) const { return attention_.query(query_batch_, row_[-1], e); }
  Num key(std::int64_t j, std::int64_t e) const { return attention_.key(key_batch_, j, e); }
  Num output(std::int64_t e) const;

  /// A weight for each key, as a backward pass has them, and the errors that they share.
  struct Weights {
    std::vector<Weight> each;
    ErrorSize relative;         ///< In proportion to each weight.
    ErrorSize per_probability;  ///< In proportion to each key's probability.
    /// With the shared errors as their own, for a sum that takes only one of them.
    std::vector<Weight> alone;
  };
  Weights probabilities() const;
  /// probability * (upstream . value - upstream . output)
  Weights score_gradients(const Tensor& grad) const;
  double probability(std::int64_t j) const { return keys_[j].probability.value.value; }

 private:
  struct Key {
    bool hidden = false;
    double product = 0;  // With the query.
    ErrorSize drift;     // The relative error that its score gives the key's weight.
    Weight probability;  // Without the drift, and without the error of the softmax's total.
    Weight operand;      // The same, as it enters a product.
  };

  Num score(std::int64_t j, const Num& scale);
  // These take a function that gives each key's factor.
  template <class Factors>
  WeightedSum mean_of(const Factors& factors) const;
  template <class Factors>
  ErrorSize shared_error_in(const WeightedSum& mean, const Factors& factors) const;
  ErrorSize shared_error_in_backward() const;
  Weights completed(Weights weights) const;
  Num checked_for_overflow(const Num& output, std::int64_t e) const;
  Num output_along_upstream(const Tensor& grad, const std::vector<Num>& products, ErrorSize& error) const;
  auto values(std::int64_t e) const { return attention_.value.along(-2, concat(value_batch_, 0, e)); }

  const Attention& attention_;
  Dims row_;
  Dims query_batch_;
  Dims key_batch_;
  Dims value_batch_;
  std::vector<Key> keys_;
  bool has_one_key_ = false;  // That is not hidden.
  ErrorSize total_error_;     // Relative.
  double least_total_ = 1;    // The share of the total that is left if all scores drift down.
};

void define_attention_gradients(Problem& problem, const Attention& attention);

}  // namespace opdiff
