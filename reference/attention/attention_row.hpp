// One query's part in attention: its weights over the keys, its output, and their gradients.
#pragma once

#include "reference/attention/attention.hpp"
#include "reference/attention/attention_weights.hpp"

namespace opdiff {

class AttentionRow {
 public:
  AttentionRow(const Attention& attention, const Dims& row);

  /// Adds `weight * factor` for key j, which may be hidden.
  void add_term(WeightedSum& sum, std::int64_t j, const Weight& weight, const Num& factor) const {
    keys_[j].hidden ? sum.add_hidden(weight, factor) : sum.add(weight, factor);
  }

  const Dims& index() const { return row_; }
  /// Which of the row's keys an element of the key or the value belongs to.
  std::int64_t key_at(const Dims& at) const { return at[key_rows_.axis] - key_rows_.first[key_rows_.axis]; }
  Num query(std::int64_t e) const { return query_(e); }
  Num key(std::int64_t j, std::int64_t e) const { return keys_[j].features(e); }
  Num output(std::int64_t e) const;
  Num log_sum_exp() const;

  /// A weight for each key, as a backward pass has them, and the errors that they share.
  struct Weights {
    std::vector<Weight> each;
    ErrorSize relative;          ///< In proportion to each weight.
    ErrorSize per_probability;   ///< In proportion to each key's entry in `shares`.
    std::vector<double> shares;  ///< Its probability, times the slope of a soft cap that the weight has been through.
    /// With the shared errors as their own, for a sum that takes only one of them.
    std::vector<Weight> alone;
  };
  Weights probabilities() const;
  /// probability * (upstream . value - upstream . output), and `through_cap`, times the slope of the soft cap.
  Weights score_gradients(const Tensor& grad, bool through_cap) const;

 private:
  using Features = decltype(Tensor().along(0, Dims()));

  struct Key {
    Features features;
    Features values;
    bool hidden = false;
    double product = 0;  // With the query.
    Num slope;           // Of the soft cap.
    ErrorSize drift;     // The relative error that its score gives the key's weight.
    Weight probability;  // Without the drift, and without the error of the softmax's total.
    Weight operand;      // The same, as it enters a product.
  };

  std::int64_t key_count() const { return std::ssize(keys_); }
  double probability(std::int64_t j) const { return keys_[j].probability.value.value; }
  Num product_with(const Key& key) const;
  Num score(std::int64_t j, const Num& scale);
  Num capped(const Num& score, Key& key) const;
  ErrorSize drift_of_total() const;
  ErrorSize error_of_scaled_values(std::int64_t e, double copies) const;
  // These take a function that gives each key's factor.
  template <class Factors>
  WeightedSum mean_of(const Factors& factors) const;
  template <class Factors>
  ErrorSize shared_error_in(const WeightedSum& mean, const Factors& factors) const;
  ErrorSize shared_error_in_backward() const;
  Weights completed(Weights weights) const;
  Num checked_for_overflow(const Num& output, std::int64_t e) const;
  Num output_along_upstream(const Tensor& grad, const std::vector<Num>& products, ErrorSize& error) const;
  auto values(std::int64_t e) const {
    return [this, e](std::int64_t j) {
      return attention_.value_scale ? dequantized(keys_[j].values(e), value_scale_).value : keys_[j].values(e);
    };
  }
  // An element of a cache, which a kernel may scale before it enters a product.
  static Weight dequantized(const Num& element, const Num& scale) { return Weight::of(element * scale).as_operand(1); }

  const Attention& attention_;
  Dims row_;
  Sight sight_;
  Features query_;
  KeyRows key_rows_;
  Num key_scale_;
  Num value_scale_;
  std::vector<Key> keys_;
  bool has_one_key_ = false;               // That is not hidden.
  ErrorSize total_error_;                  // Relative.
  Num logarithm_ = Num::exact(-HUGE_VAL);  // Of the sum of the scores' exponentials, without their drift.
  double least_total_ = 1;                 // The share of the total that is left if all scores drift down.
};

}  // namespace opdiff
