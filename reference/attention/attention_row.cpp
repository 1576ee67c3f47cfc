#include "reference/attention/attention_row.hpp"

#include "reference/softmax/softmax.hpp"

namespace opdiff {
namespace {

ErrorSize underflow_of(double probability) {
  if (!current_arithmetic.allows(kHalfOperands)) return {};
  const double lost = std::min(probability, format_of(current_arithmetic.storage).subnormal / 2);
  return {lost, lost};
}

}  // namespace

AttentionRow::AttentionRow(const Attention& attention, const Dims& row)
    : attention_(attention),
      row_(row),
      sight_(attention.sight_of(row)),
      query_(attention.query.along(-1, attention.query_of(row))),
      key_rows_(attention.keys_of(attention.key, row)),
      key_scale_(attention.cache_scale(attention.key_scale, row)),
      value_scale_(attention.cache_scale(attention.value_scale, row)) {
  const KeyRows value_rows = attention.keys_of(attention.value, row);
  const Num scale = attention.scale();
  std::vector<Num> scores;
  scores.reserve(sight_.keys);
  keys_.reserve(sight_.keys);
  for (std::int64_t j = 0; j < sight_.keys; ++j) {
    keys_.push_back({attention.key.along(-1, key_rows_(j)), attention.value.along(-1, value_rows(j))});
    scores.push_back(score(j, scale));
  }
  has_one_key_ = std::ranges::count(keys_, false, &Key::hidden) == 1;
  if (has_one_key_) {
    // Its probability is 1, however wrong its score.
    const auto j = std::ranges::find(keys_, false, &Key::hidden) - keys_.begin();
    keys_[j].drift = keys_[j].drift + growth_by(ErrorSize::of_sum(bound_part(scores[j])));
    scores[j] = exact_part(scores[j]);
  }
  const Softmax softmax([&](auto visit) { std::ranges::for_each(scores, visit); });
  if (softmax.top().value == -HUGE_VAL) {
    // As in PyTorch, a row that sees no key gives 0. Kernels differ on one whose products are all infinite.
    if (std::ranges::all_of(keys_, &Key::hidden)) return;
    logarithm_ = Num::undecidable();
    for (Key& key : keys_) key.operand.value = key.probability.value = Num::undecidable();
    return;
  }

  // A kernel may subtract the logarithm of the total from the scores, and a backward pass nearly always does.
  logarithm_ = softmax.top() + log(softmax.total());
  const bool has_total = logarithm_.is_finite() || logarithm_.is_nan();
  const Num total = has_total ? without_bound(softmax.total()) : Num::undecidable();
  total_error_ = error_of_total(logarithm_.is_finite() ? logarithm_.bound : 0);
  // With an infinite score, some kernels have infinity here and others NaN.
  if (softmax.top().value == HUGE_VAL) logarithm_ = Num::undecidable();
  least_total_ = 0;
  for (std::size_t j = 0; j < keys_.size(); ++j) {
    Key& key = keys_[j];
    key.probability = Weight::of(softmax.weight(scores[j]) / total);
    key.operand = key.probability.as_operand(roundings_of_probability());
    least_total_ += key.probability.value.value / (1 + key.drift.worst);
  }
}

Num AttentionRow::product_with(const Key& key) const {
  Sum products;
  for (std::int64_t e = 0; e < attention_.depth(); ++e) products.add_product(query_(e), key.features(e));
  if (!attention_.key_scale) return products.total();
  // A kernel may scale the key first, or the product afterwards.
  WeightedSum of_scaled;
  for (std::int64_t e = 0; e < attention_.depth(); ++e)
    of_scaled.add(dequantized(key.features(e), key_scale_), query_(e));
  const Num first = of_scaled.total();
  return first.is_finite() == (products.total() * key_scale_).is_finite() ? first : Num::undecidable();
}

// Also notes the cap's slope.
Num AttentionRow::capped(const Num& score, Key& key) const {
  if (!attention_.softcap) return score;
  const Num share = staged(tanh(score / *attention_.softcap));
  key.slope = 1 - share * share;
  return staged(share * *attention_.softcap);
}

// Also notes whether the key is hidden, and its drift.
Num AttentionRow::score(std::int64_t j, const Num& scale) {
  Key& key = keys_[j];
  const Num unstored = product_with(key) * scale;
  const Num scaled = capped(staged(unstored), key);

  const Tensor& mask = attention_.mask;
  const bool additive = mask && mask.dtype() != DType::boolean;
  const Num entry = mask ? mask.broadcast(concat(row_, j)) : Num::exact(1);
  key.hidden = entry.value == (additive ? -HUGE_VAL : 0) || j < sight_.first || j >= sight_.end;
  // Kernels either replace a hidden score or add minus infinity to it, which differ unless it is finite.
  if (key.hidden)
    return (scaled + Num::exact(-HUGE_VAL)).value == -HUGE_VAL ? Num::exact(-HUGE_VAL) : Num::undecidable();

  Num score = additive ? scaled + entry : scaled;
  if (additive && entry.value != 0 && current_arithmetic.allows(kHalfIntermediates)) {
    score = score.widened(format_of(current_arithmetic.storage).roundoff * std::abs(score.value));
  }
  if (!(score.is_finite() && score.bound <= kWidestDrift)) return score;
  key.product = scaled.value;
  const double of_products =
      attention_.softcap ? std::min(unstored.bound * std::abs(key.slope.value), score.bound) : unstored.bound;
  key.drift = growth_by(ErrorSize::of_sum(of_products) + ErrorSize::of_steps(score.bound - of_products));
  return without_bound(score);
}

template <class Factors>
WeightedSum AttentionRow::mean_of(const Factors& factors) const {
  WeightedSum sum;
  for (std::int64_t j = 0; j < key_count(); ++j) add_term(sum, j, keys_[j].operand, factors(j));
  return sum;
}

// The weights still sum to 1 when the scores drift, so a key moves the mean by how far its factor is from it.
template <class Factors>
ErrorSize AttentionRow::shared_error_in(const WeightedSum& mean, const Factors& factors) const {
  const double center = mean.of_exact_weights().value;
  if (has_one_key_) return total_error_ * center;
  IndependentErrors drifts;
  for (std::int64_t j = 0; j < key_count(); ++j) {
    const Key& key = keys_[j];
    // An error in the scale, or products that are truncated, move all scores in proportion.
    if (!key.hidden) drifts.add(key.drift, std::copysign(probability(j), key.product) * (factors(j).value - center));
  }
  return drifts.total(mean.copies()) * (1 / least_total_) + total_error_ * center;
}

// Fused kernels divide by the softmax's total last, so they sum the values with weights of up to 1.
Num AttentionRow::checked_for_overflow(const Num& output, std::int64_t e) const {
  double magnitudes = 0;
  for (std::int64_t j = 0; j < key_count(); ++j) {
    if (const double value = keys_[j].values(e).value; std::isfinite(value)) magnitudes += std::abs(value);
  }
  magnitudes *= std::max(std::abs(value_scale_.value), 1.0);  // They may apply it last too.
  return magnitudes < current_arithmetic.largest || output.is_nan() ? output : Num::undecidable();
}

ErrorSize AttentionRow::error_of_scaled_values(std::int64_t e, double copies) const {
  IndependentErrors errors;
  for (std::int64_t j = 0; attention_.value_scale && j < key_count(); ++j) {
    const Weight value = dequantized(keys_[j].values(e), value_scale_);
    if (!keys_[j].hidden) errors.add(value.own, std::copysign(probability(j), value.value.value));
  }
  return errors.total(copies);
}

Num AttentionRow::output(std::int64_t e) const {
  const WeightedSum mean = mean_of(values(e));
  const ErrorSize shared = shared_error_in(mean, values(e)) + error_of_scaled_values(e, mean.copies());
  return checked_for_overflow(mean.total(shared), e);
}

Num AttentionRow::log_sum_exp() const {
  if (!logarithm_.is_finite()) return logarithm_;
  return staged(logarithm_.widened((drift_of_total() + error_of_total(0)).bound()));
}

// Relative.
ErrorSize AttentionRow::drift_of_total() const {
  IndependentErrors drifts;
  for (const Key& key : keys_) drifts.add(key.drift, std::copysign(key.probability.value.value, key.product));
  return drifts.as_term(1) * (1 / least_total_);
}

// A backward pass computes the scores again, so their drift no longer cancels against that of the total.
ErrorSize AttentionRow::shared_error_in_backward() const { return total_error_ + drift_of_total(); }

AttentionRow::Weights AttentionRow::completed(Weights weights) const {
  weights.alone = weights.each;
  for (std::size_t j = 0; j < keys_.size(); ++j) {
    Weight& weight = weights.alone[j];
    weight.own = weight.own + weights.relative * weight.value.value;
    weight.added = weight.added + weights.per_probability * weights.shares[j];
  }
  return weights;
}

AttentionRow::Weights AttentionRow::probabilities() const {
  Weights weights{.relative = shared_error_in_backward()};
  for (const Key& key : keys_) {
    weights.shares.push_back(key.probability.value.value);
    Weight& weight = weights.each.emplace_back(key.operand);
    weight.own = weight.own + key.drift * weight.value.value;
  }
  return completed(std::move(weights));
}

// Fused kernels take it from the stored output, and others as the mean of the keys' own `products` with the upstream.
Num AttentionRow::output_along_upstream(const Tensor& grad, const std::vector<Num>& products, ErrorSize& error) const {
  const auto upstream = grad.along(-1, concat(row_, 0));
  WeightedSum fused;
  for (std::int64_t e = 0; e < attention_.width(); ++e) {
    // What the weights' errors do is the same in both forms, and is counted below.
    Sum sum;
    const auto column = values(e);
    for (std::int64_t j = 0; j < key_count(); ++j) {
      const Num value = column(j);
      keys_[j].hidden ? sum.add_zero_times(value) : sum.add_product(keys_[j].operand.against(value), value);
    }
    const Num output = checked_for_overflow(sum.total(), e);
    Weight kept = Weight::of(stored(exact_part(output)));
    kept.own = kept.own + ErrorSize::of_sum(bound_part(output));
    fused.add(kept, upstream(e));
  }
  const Num result = fused.of_exact_weights();
  if (result.is_nan()) return result;
  if (!result.is_finite() || !std::ranges::all_of(products, &Num::is_finite)) return Num::undecidable();

  const auto factors = [&](std::int64_t j) { return exact_part(products[j]); };
  const WeightedSum unfused = mean_of(factors);
  if (!unfused.of_exact_weights().is_finite()) return Num::undecidable();
  IndependentErrors of_products;
  for (std::size_t j = 0; j < keys_.size(); ++j) {
    of_products.add(ErrorSize::of_sum(products[j].bound), std::copysign(probability(j), products[j].value));
  }
  const ErrorSize if_fused = ErrorSize::of_sum(result.bound) + fused.error_as_term();
  const ErrorSize if_unfused =
      ErrorSize::of_sum(unfused.of_exact_weights().bound) + of_products.as_term(unfused.copies());
  error = ErrorSize{std::max(if_fused.typical, if_unfused.typical), std::max(if_fused.worst, if_unfused.worst)} +
          unfused.error_as_term() + shared_error_in(unfused, factors);
  return exact_part(result);
}

AttentionRow::Weights AttentionRow::score_gradients(const Tensor& grad, bool through_cap) const {
  std::vector<Num> products;
  products.reserve(keys_.size());
  const auto upstream = grad.along(-1, concat(row_, 0));
  for (std::int64_t j = 0; j < key_count(); ++j) {
    Sum along_value;
    for (std::int64_t e = 0; e < attention_.width(); ++e) along_value.add_product(upstream(e), keys_[j].values(e));
    products.push_back(staged(along_value.total()));
  }

  Weights gradients{.relative = shared_error_in_backward()};
  const Num mean = output_along_upstream(grad, products, gradients.per_probability);
  const double scale = std::abs(attention_.scale().value);
  for (std::size_t j = 0; j < keys_.size(); ++j) {
    const Key& key = keys_[j];
    const Num excess = exact_part(products[j]) - mean;
    Weight weight = Weight::of(staged(key.probability.value * excess));
    // A probability that was rounded first is one of the roundings below, except where it underflowed.
    const ErrorSize of_probability = key.probability.own + key.drift * probability(j) + underflow_of(probability(j));
    weight.own = weight.own + of_probability * excess.value;
    // A probability may itself be wrong by much, where the scores are stored.
    const double most = probability(j) * (1 + key.drift.worst) / least_total_ + key.probability.own.worst;
    weight.added =
        ErrorSize::of_sum(bound_part(products[j])) * most + gradients.per_probability * (most - probability(j));
    const bool is_capped = through_cap && attention_.softcap;
    gradients.shares.push_back(probability(j) * (is_capped ? key.slope.value : 1));
    gradients.each.push_back(
        (is_capped ? weight.times(key.slope) : weight).as_operand(roundings_of_score_gradient(), scale));
  }
  return completed(std::move(gradients));
}

}  // namespace opdiff
