#include "reference/layers/attention_row.hpp"

#include "reference/softmax/softmax.hpp"

namespace opdiff {

Num Attention::scale() const {
  if (given_scale) return *given_scale;
  return depth() == 0 ? Num(1) : rsqrt(depth());  // Without features every product is 0, whatever its scale.
}

Dims Attention::batch_of(const Tensor& operand, const Dims& row) const {
  Dims batch = operand.shape().part(0, operand.rank() - 2);
  for (int axis = -batch.rank(); axis < 0; ++axis) batch[axis] = row[axis - 1] / (rows[axis - 1] / batch[axis]);
  return batch;
}

AttentionRow::AttentionRow(const Attention& attention, const Dims& row)
    : attention_(attention),
      row_(row),
      query_batch_(attention.batch_of(attention.query, row)),
      key_batch_(attention.batch_of(attention.key, row)),
      value_batch_(attention.batch_of(attention.value, row)),
      hidden_(attention.keys()) {
  const Num scale = attention.scale();
  probabilities_.reserve(attention.keys());
  for (std::int64_t j = 0; j < attention.keys(); ++j) probabilities_.push_back(score(j, scale));
  const Softmax softmax([&](auto visit) { std::ranges::for_each(probabilities_, visit); });
  if (softmax.top().value == -HUGE_VAL) {
    // As in PyTorch, a row that sees no key gives 0. Kernels differ on one whose products are all infinite.
    const bool blind = std::find(hidden_.begin(), hidden_.end(), false) == hidden_.end();
    std::ranges::fill(probabilities_, blind ? Num() : Num::undecidable());
    return;
  }
  for (Num& score : probabilities_) score = staged(softmax.probability(score));
}

// Also notes whether the key is hidden.
Num AttentionRow::score(std::int64_t j, const Num& scale) {
  Sum products;
  const auto queries = attention_.query.along(-1, concat(query_batch_, row_[-1], 0));
  const auto keys = attention_.key.along(-1, concat(key_batch_, j, 0));
  for (std::int64_t e = 0; e < attention_.depth(); ++e) products.add_product(queries(e), keys(e));
  const Num scaled = staged(products.total() * scale);

  const Tensor& mask = attention_.mask;
  const bool additive = mask && mask.dtype() != DType::boolean;
  const Num entry = mask ? mask.broadcast(concat(row_, j)) : Num::exact(1);
  hidden_[j] = entry.value == (additive ? -HUGE_VAL : 0) || (attention_.causal && j > row_[-1]);
  // Kernels either replace a hidden score or add minus infinity to it, which differ unless it is finite.
  if (hidden_[j])
    return (scaled + Num::exact(-HUGE_VAL)).value == -HUGE_VAL ? Num::exact(-HUGE_VAL) : Num::undecidable();
  return additive ? scaled + entry : scaled;
}

void AttentionRow::add_term(Sum& sum, std::int64_t j, const Num& weight, const Num& factor) const {
  if (!hidden_[j]) return sum.add_product(weight, factor);
  sum.add_zero_times(weight);
  sum.add_zero_times(factor);
}

Num AttentionRow::output(std::int64_t e) const {
  Sum sum;
  double magnitudes = 0;
  const auto values = attention_.value.along(-2, concat(value_batch_, 0, e));
  for (std::int64_t j = 0; j < attention_.keys(); ++j) {
    const Num factor = values(j);
    add_term(sum, j, probability(j), factor);
    if (std::isfinite(factor.value)) magnitudes += std::abs(factor.value);
  }
  // Fused kernels divide by the softmax's total last, so they sum the values with weights of up to 1.
  const Num total = sum.total();
  return magnitudes < current_arithmetic.largest || total.is_nan() ? total : Num::undecidable();
}

AttentionRow::ScoreGradients AttentionRow::score_gradients(const Tensor& grad) const {
  ScoreGradients gradients;
  std::vector<Num>& each = gradients.about_shared;
  each.reserve(attention_.keys());
  const auto upstream = grad.along(-1, concat(row_, 0));
  for (std::int64_t j = 0; j < attention_.keys(); ++j) {
    const auto values = attention_.value.along(-1, concat(value_batch_, j, 0));
    Sum along_value;
    for (std::int64_t e = 0; e < attention_.width(); ++e) along_value.add_product(upstream(e), values(e));
    each.push_back(staged(along_value.total()));
  }

  Sum along_output;
  for (std::int64_t e = 0; e < attention_.width(); ++e) along_output.add(upstream(e) * stored(output(e)));
  Num shared = along_output.total();
  // Unfused kernels take it as the weighted mean of the keys' own products, so one overflow there spoils it.
  if (!shared.is_nan() && !(shared.is_finite() && std::ranges::all_of(each, &Num::is_finite)))
    shared = Num::undecidable();

  gradients.shared_bound = shared.is_finite() ? shared.bound : 0;
  for (std::int64_t j = 0; j < attention_.keys(); ++j)
    each[j] = staged(probability(j) * (each[j] - without_bound(shared)));
  return gradients;
}

}  // namespace opdiff
