#include "reference/layers/attention_row.hpp"

#include "reference/softmax/softmax.hpp"

namespace opdiff {
namespace {

// Of exp(x), relative, for this error in x.
ErrorSize growth_by(const ErrorSize& error) {
  constexpr double kMany = ErrorSize::kTypicalInBound;
  return {std::expm1(kMany * error.typical) / kMany, std::expm1(error.worst)};
}

ErrorSize underflow_of(double probability) {
  if (!current_arithmetic.allows(kHalfOperands)) return {};
  const double lost = std::min(probability, format_of(current_arithmetic.storage).subnormal / 2);
  return {lost, lost};
}

}  // namespace

Num Attention::scale() const {
  if (given_scale) return *given_scale;
  return depth() == 0 ? Num(1) : rsqrt(depth());  // Without features every product is 0, whatever its scale.
}

Dims Attention::batch_of(const Tensor& operand, const Dims& row) const {
  Dims batch = operand.shape().part(0, operand.rank() - 2);
  for (int axis = -batch.rank(); axis < 0; ++axis) batch[axis] = row[axis - 1] / (rows[axis - 1] / batch[axis]);
  return batch;
}

Dims Attention::readers_of(const Tensor& operand, bool by_query) const {
  Dims readers = rows;
  for (int axis = by_query ? -2 : -3; axis >= -operand.rank(); --axis) {
    readers[axis + 1] /= std::max<std::int64_t>(operand.size(axis), 1);
  }
  return readers;
}

Dims Attention::first_reader(const Tensor& operand, bool by_query, const Dims& at) const {
  const Dims readers = readers_of(operand, by_query);
  Dims first = Dims::filled(readers.rank(), 0);
  for (int axis = by_query ? -2 : -3; axis >= -operand.rank(); --axis) first[axis + 1] = at[axis] * readers[axis + 1];
  return first;
}

AttentionRow::AttentionRow(const Attention& attention, const Dims& row)
    : attention_(attention),
      row_(row),
      query_batch_(attention.batch_of(attention.query, row)),
      key_batch_(attention.batch_of(attention.key, row)),
      value_batch_(attention.batch_of(attention.value, row)),
      keys_(attention.keys()) {
  const Num scale = attention.scale();
  std::vector<Num> scores;
  scores.reserve(keys_.size());
  for (std::int64_t j = 0; j < attention.keys(); ++j) scores.push_back(score(j, scale));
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
    for (Key& key : keys_) key.operand.value = key.probability.value = Num::undecidable();
    return;
  }

  // A kernel may subtract the logarithm of the total from the scores, and a backward pass nearly always does.
  const Num logarithm = softmax.top() + log(softmax.total());
  const bool has_total = logarithm.is_finite() || logarithm.is_nan();
  const Num total = has_total ? without_bound(softmax.total()) : Num::undecidable();
  total_error_ = growth_by(ErrorSize::of_sum(logarithm.is_finite() ? logarithm.bound : 0));
  // It may also take the total of the weights as they were rounded.
  total_error_ = total_error_ + ErrorSize::of_sum(operand_roundoff());
  least_total_ = 0;
  for (std::size_t j = 0; j < keys_.size(); ++j) {
    Key& key = keys_[j];
    key.probability = Weight::of(softmax.weight(scores[j]) / total);
    // Where they are stored, they are so before and after the division.
    key.operand = key.probability.as_operand(current_arithmetic.allows(kHalfIntermediates) ? 3 : 1);
    least_total_ += key.probability.value.value / (1 + key.drift.worst);
  }
}

// Also notes whether the key is hidden, and its drift.
Num AttentionRow::score(std::int64_t j, const Num& scale) {
  Sum products;
  const auto queries = attention_.query.along(-1, concat(query_batch_, row_[-1], 0));
  const auto keys = attention_.key.along(-1, concat(key_batch_, j, 0));
  for (std::int64_t e = 0; e < attention_.depth(); ++e) products.add_product(queries(e), keys(e));
  const Num unstored = products.total() * scale;
  const Num scaled = staged(unstored);

  const Tensor& mask = attention_.mask;
  const bool additive = mask && mask.dtype() != DType::boolean;
  const Num entry = mask ? mask.broadcast(concat(row_, j)) : Num::exact(1);
  Key& key = keys_[j];
  key.hidden = entry.value == (additive ? -HUGE_VAL : 0) || (attention_.causal && j > row_[-1]);
  // Kernels either replace a hidden score or add minus infinity to it, which differ unless it is finite.
  if (key.hidden)
    return (scaled + Num::exact(-HUGE_VAL)).value == -HUGE_VAL ? Num::exact(-HUGE_VAL) : Num::undecidable();

  Num score = additive ? scaled + entry : scaled;
  if (additive && entry.value != 0 && current_arithmetic.allows(kHalfIntermediates)) {
    score = score.widened(format_of(current_arithmetic.storage).roundoff * std::abs(score.value));
  }
  if (!(score.is_finite() && score.bound <= kWidestDrift)) return score;
  key.product = scaled.value;
  key.drift = growth_by(ErrorSize::of_sum(unstored.bound) + ErrorSize::of_steps(score.bound - unstored.bound));
  return without_bound(score);
}

template <class Factors>
WeightedSum AttentionRow::mean_of(const Factors& factors) const {
  WeightedSum sum;
  for (std::int64_t j = 0; j < attention_.keys(); ++j) add_term(sum, j, keys_[j].operand, factors(j));
  return sum;
}

// The weights still sum to 1 when the scores drift, so a key moves the mean by how far its factor is from it.
template <class Factors>
ErrorSize AttentionRow::shared_error_in(const WeightedSum& mean, const Factors& factors) const {
  const double center = mean.of_exact_weights().value;
  if (has_one_key_) return total_error_ * center;
  IndependentErrors drifts;
  for (std::int64_t j = 0; j < attention_.keys(); ++j) {
    const Key& key = keys_[j];
    // An error in the scale, or products that are truncated, move all scores in proportion.
    if (!key.hidden) drifts.add(key.drift, std::copysign(probability(j), key.product) * (factors(j).value - center));
  }
  return drifts.total(mean.copies()) * (1 / least_total_) + total_error_ * center;
}

// Fused kernels divide by the softmax's total last, so they sum the values with weights of up to 1.
Num AttentionRow::checked_for_overflow(const Num& output, std::int64_t e) const {
  const auto column = values(e);
  double magnitudes = 0;
  for (std::int64_t j = 0; j < attention_.keys(); ++j) {
    if (const double value = column(j).value; std::isfinite(value)) magnitudes += std::abs(value);
  }
  return magnitudes < current_arithmetic.largest || output.is_nan() ? output : Num::undecidable();
}

Num AttentionRow::output(std::int64_t e) const {
  const WeightedSum mean = mean_of(values(e));
  return checked_for_overflow(mean.total(shared_error_in(mean, values(e))), e);
}

// A backward pass computes the scores again, so their drift no longer cancels against that of the total.
ErrorSize AttentionRow::shared_error_in_backward() const {
  IndependentErrors drifts;
  for (const Key& key : keys_) drifts.add(key.drift, std::copysign(key.probability.value.value, key.product));
  return total_error_ + drifts.as_term(1) * (1 / least_total_);
}

AttentionRow::Weights AttentionRow::completed(Weights weights) const {
  weights.alone = weights.each;
  for (std::size_t j = 0; j < keys_.size(); ++j) {
    Weight& weight = weights.alone[j];
    weight.own = weight.own + weights.relative * weight.value.value;
    weight.added = weight.added + weights.per_probability * probability(j);
  }
  return weights;
}

AttentionRow::Weights AttentionRow::probabilities() const {
  Weights weights{.relative = shared_error_in_backward()};
  for (const Key& key : keys_) {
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
    for (std::int64_t j = 0; j < attention_.keys(); ++j) {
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

AttentionRow::Weights AttentionRow::score_gradients(const Tensor& grad) const {
  std::vector<Num> products;
  products.reserve(keys_.size());
  const auto upstream = grad.along(-1, concat(row_, 0));
  for (std::int64_t j = 0; j < attention_.keys(); ++j) {
    const auto values = attention_.value.along(-1, concat(value_batch_, j, 0));
    Sum along_value;
    for (std::int64_t e = 0; e < attention_.width(); ++e) along_value.add_product(upstream(e), values(e));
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
    gradients.each.push_back(weight.as_operand(current_arithmetic.allows(kHalfIntermediates) ? 4 : 2, scale));
  }
  return completed(std::move(gradients));
}

}  // namespace opdiff
