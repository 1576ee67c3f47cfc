#include "reference/attention/attention_block.hpp"

#include "harness/screen/sums.hpp"
#include "harness/screen/vector_math.hpp"
#include "harness/system/vectorized.hpp"

namespace opdiff {
namespace {

// Row i is the tensor's row that starts at the index `start(i)`.
template <class Start>
Matrix<double> read_rows(const Tensor& tensor, std::int64_t rows, Start start) {
  Matrix<double> matrix(rows, tensor.size(-1));
  for (std::int64_t i = 0; i < rows; ++i) {
    tensor.operand().values_at(ravel(start(i), tensor.shape()), 1, matrix.columns, matrix[i]);
  }
  return matrix;
}

Matrix<double> read_head(const Attention& attention, const Tensor& tensor, const Tensor& scales, const Dims& row) {
  Matrix<double> matrix = read_rows(tensor, attention.sight_of(row).keys, attention.keys_of(tensor, row));
  const double scale = attention.cache_scale(scales, row).value;
  for (std::int64_t i = 0; scales && i < matrix.size(); ++i) {
    // The reference also looks at the products of elements that are not yet scaled.
    matrix[0][i] = std::abs(matrix[0][i]) < 0x1p16 ? matrix[0][i] * scale : NAN;
  }
  return matrix;
}

// At least one, so that no matrix is empty.
std::int64_t keys_in_sight(const Attention& attention, std::span<const Dims> rows) {
  std::int64_t end = 1;
  for (const Dims& row : rows) end = std::max(end, attention.sight_of(row).end);
  return end;
}

// Of an exponential and a division.
ErrorSize error_of_steps() { return ErrorSize::of_steps(10 * current_arithmetic.u); }

OPDIFF_VECTORIZED double dot_of(const double* a, const double* b, std::int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

OPDIFF_VECTORIZED double subtract_highest(double* scores, std::int64_t count) {
  double top = -HUGE_VAL;
#pragma omp simd reduction(max : top)
  for (std::int64_t j = 0; j < count; ++j) top = scores[j] > top ? scores[j] : top;
  // The vector form of exp is slow where it underflows.
  for (std::int64_t j = 0; j < count; ++j) scores[j] = scores[j] - top < -700 ? -700 : scores[j] - top;
  return top;
}

OPDIFF_VECTORIZED void divide_by_total(double* weights, std::int64_t count) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (std::int64_t j = 0; j < count; ++j) total += weights[j];
  const double share = 1 / total;
  for (std::int64_t j = 0; j < count; ++j) weights[j] = weights[j] < 0x1p-500 ? 0 : weights[j] * share;
}

// One query's weights, whose errors are `relative`, and `drift` times their score.
OPDIFF_VECTORIZED void set_errors(const double* weights, const double* scores, std::int64_t count, ErrorSize relative,
                                  double drift, double* __restrict typical, double* __restrict worst) {
  for (std::int64_t j = 0; j < count; ++j) {
    const ErrorSize own = ErrorSize::of_sum(drift * std::abs(scores[j]));
    typical[j] = std::abs(weights[j]) * std::sqrt(relative.typical * relative.typical + own.typical * own.typical);
    worst[j] = std::abs(weights[j]) * (relative.worst + own.worst);
  }
}

// Adds the errors of a query's products with the values, and `of_mean`, each times the probability.
OPDIFF_VECTORIZED void add_errors(const double* probabilities, const double* products, const float* squares,
                                  std::int64_t count, double per_m, ErrorSize of_mean, double* __restrict typical,
                                  double* __restrict worst) {
  for (std::int64_t j = 0; j < count; ++j) {
    const ErrorSize own = ErrorSize::of_sum(per_m * std::sqrt(products[j] * products[j] + squares[j]));
    const double added = own.typical * own.typical + of_mean.typical * of_mean.typical;
    typical[j] = std::sqrt(typical[j] * typical[j] + probabilities[j] * probabilities[j] * added);
    worst[j] += probabilities[j] * (own.worst + of_mean.worst);
  }
}

}  // namespace

Factors::Factors(Matrix<double> read)
    : values(std::move(read)), squares(squares_of(values)), magnitudes(magnitudes_of(values)) {
  for (std::int64_t i = 0; i < values.rows && !std::isnan(longest); ++i) {
    longest = std::max(std::sqrt(dot_of(values[i], values[i], values.columns)), longest);
  }
}

KeysAndValues::KeysAndValues(const Attention& attention, const Dims& row)
    : keys(read_head(attention, attention.key, attention.key_scale, row)),
      values(read_head(attention, attention.value, attention.value_scale, row)) {}

AttentionBlock::AttentionBlock(const Attention& attention, const KeysAndValues& head, std::span<const Dims> rows)
    : attention_(attention),
      head_(head),
      rows_(rows),
      queries_(
          read_rows(attention.query, std::ssize(rows), [&](std::int64_t i) { return attention.query_of(rows[i]); })),
      scores_(std::ssize(rows), keys_in_sight(attention, rows)),
      slopes_(attention.softcap ? scores_.rows : 0, scores_.columns),
      probabilities_(scores_.rows, scores_.columns),
      keys_seen_(scores_.rows),
      seen_by_(scores_.columns),
      total_error_(error_of_total(SumCoefficients::of(head.keys.values.rows, false).per_m)) {
  const bool stores = current_arithmetic.allows(kHalfIntermediates);
  const FloatFormat format = format_of(stores ? current_arithmetic.storage : current_arithmetic.working);
  const double scale = std::abs(attention.scale().value);
  const double reach = queries_.longest * head.keys.longest;
  ordinary_ = queries_.is_ordinary() && head.keys.is_ordinary() && head.values.is_ordinary() &&
              reach * std::max(scale, 1.0) < format.largest / 2 &&
              (!stores || static_cast<double>(head.keys.values.rows) < format.largest) &&
              attention.softcap.value_or(1) > 0x1p-10 && attention.softcap.value_or(1) < 0x1p10;
  if (!ordinary_) return;
  multiply(queries_.values, head.keys.values, Flip::b, scores_);
  // No score's bound is above this. The coefficients of one term would leave out that it is a product.
  const double per_m = SumCoefficients::of(std::max<std::int64_t>(attention.depth(), 2), true).per_m;
  const double lag = 4 * current_arithmetic.u * static_cast<double>(attention.depth());
  const double of_cache = attention.key_scale ? 2 * operand_roundoff() : 0;
  const double steps = (16 * current_arithmetic.u + 2 * format.roundoff) * (attention.softcap ? 4 : 1);
  const double score_error = (std::sqrt(2) * per_m + lag + of_cache + steps) * reach * scale;
  for (std::int64_t i = 0; i < scores_.rows; ++i) take_softmax(i, score_error);
}

// Leaves the capped scores where the probabilities will be.
void AttentionBlock::cap_scores(std::int64_t i) {
  const double cap = attention_.softcap.value_or(1);
  double* capped = probabilities_[i];
  for (std::int64_t j = 0; j < scores_.columns; ++j) capped[j] = scores_[i][j] / cap;
  apply(Elementary::tanh, capped, static_cast<int>(scores_.columns));
  for (std::int64_t j = 0; j < scores_.columns; ++j) {
    slopes_[i][j] = 1 - capped[j] * capped[j];
    scores_[i][j] *= slopes_[i][j];
    capped[j] *= cap;
  }
}

void AttentionBlock::take_softmax(std::int64_t i, double score_error) {
  const Tensor& mask = attention_.mask;
  const Sight sight = attention_.sight_of(rows_[i]);
  const std::int64_t count = sight.end;
  const double scale = attention_.scale().value;
  double* scores = scores_[i];
  double* weights = probabilities_[i];
  for (std::int64_t j = 0; j < scores_.columns; ++j) weights[j] = scores[j] *= scale;
  if (attention_.softcap) cap_scores(i);
  std::fill_n(weights, sight.first, -HUGE_VAL);
  std::fill(weights + count, weights + scores_.columns, 0);
  if (mask) {
    const auto entries = mask.along(-1, concat(rows_[i], 0));
    const bool additive = mask.dtype() != DType::boolean;
    for (std::int64_t j = 0; j < count; ++j) {
      const double entry = entries(j).value;
      weights[j] += additive ? entry : entry == 0 ? -HUGE_VAL : 0;
      ordinary_ = ordinary_ && weights[j] < HUGE_VAL;
    }
  }
  std::int64_t seen = 0;
  for (std::int64_t j = 0; j < count; ++j) {
    const auto is_seen = static_cast<std::int64_t>(weights[j] != -HUGE_VAL);
    seen += is_seen;
    seen_by_[j] += is_seen;
  }
  keys_seen_[i] = seen;
  if (seen == 0) return static_cast<void>(std::fill_n(weights, count, 0));
  const double top = subtract_highest(weights, count);
  const bool stores = current_arithmetic.allows(kHalfIntermediates);
  const double rounding = stores ? format_of(current_arithmetic.storage).roundoff : 4 * current_arithmetic.u;
  // Keys further below the top than this have no weight to speak of, whatever their bound.
  constexpr double kNegligibleGap = 100;
  ordinary_ = ordinary_ && score_error + rounding * (mask ? std::abs(top) + kNegligibleGap : 0) < kWidestDrift;
  apply(Elementary::exp, weights, static_cast<int>(count));
  divide_by_total(weights, count);
}

Factors AttentionBlock::upstream(const Tensor& grad) const {
  return Factors(read_rows(grad, std::ssize(rows_), [&](std::int64_t i) { return concat(rows_[i], 0); }));
}

WeightMatrix AttentionBlock::weights_with(const ErrorSize& relative, double drift) const {
  WeightMatrix weights(scores_.rows, scores_.columns);
  std::copy_n(probabilities_[0], probabilities_.size(), weights.values[0]);
  const ErrorSize all = relative + error_of_steps() + operand_error(roundings_of_probability());
  set_errors(weights.values[0], scores_[0], scores_.size(), all, drift, weights.typical[0], weights.worst[0]);
  return weights;
}

WeightMatrix AttentionBlock::forward_probabilities() const { return weights_with({}, 0); }

WeightMatrix AttentionBlock::backward_probabilities() const {
  return weights_with(total_error_, SumCoefficients::of(attention_.depth(), true).per_m);
}

// Of upstream . output, from the output's being stored.
ErrorSize AttentionBlock::error_of_mean(const double* upstream, const double* output) const {
  const FloatFormat format = format_of(current_arithmetic.saved);
  double squares = 0;
  double worst = 0;
  for (std::int64_t e = 0; e < attention_.width(); ++e) {
    // An output at a power of 2 may be just below it in the reference.
    const double spacing = 2 * format.roundoff * binade_of(std::max(std::abs(output[e]) * 0.999, format.smallest));
    const double error = spacing * std::abs(upstream[e]);
    squares += error * error;
    worst += error;
  }
  return {ErrorSize::of_steps(std::sqrt(squares)).typical, worst};
}

AttentionBlock::ScoreGradients AttentionBlock::score_gradients(const Factors& upstream, bool alone) {
  const auto [rows, keys] = std::pair(scores_.rows, scores_.columns);
  ScoreGradients gradients{WeightMatrix(rows, keys), {}, Matrix<double>(rows, keys)};
  const double reach = upstream.longest * head_.values.longest * std::max(std::abs(attention_.scale().value), 1.0);
  const DType narrowest = operand_roundoff() > 0 ? current_arithmetic.storage : current_arithmetic.working;
  ordinary_ = ordinary_ && upstream.is_ordinary() && 16 * reach < format_of(narrowest).largest;
  if (!ordinary_) return gradients;

  const Matrix<double> products(rows, keys);
  const Matrix<float> squares(rows, keys);
  const Matrix<double> outputs(rows, attention_.width());
  multiply(upstream.values, head_.values.values, Flip::b, products);
  multiply(upstream.squares, head_.values.squares, Flip::b, squares);
  multiply(probabilities_, head_.values.values, Flip::none, outputs);
  const ErrorSize relative =
      error_of_steps() + operand_error(roundings_of_score_gradient()) + (alone ? total_error_ : ErrorSize());
  const double drift = SumCoefficients::of(attention_.depth(), true).per_m;
  const double per_m = SumCoefficients::of(attention_.width(), true).per_m;
  const WeightMatrix& weights = gradients.weights;
  for (std::int64_t i = 0; i < rows; ++i) {
    const double* p = probabilities_[i];
    double* values = weights.values[i];
    for (std::int64_t j = 0; j < keys; ++j) values[j] = p[j] * products[i][j];
    const double spread = std::sqrt(dot_of(values, values, keys));
    const double mean = dot_of(p, products[i], keys);
    for (std::int64_t j = 0; j < keys; ++j) values[j] = p[j] * (products[i][j] - mean);
    const ErrorSize of_mean = error_of_mean(upstream.values[i], outputs[i]) +
                              (error_of_steps() + operand_error(roundings_of_probability())) * spread +
                              total_error_ * mean;
    gradients.per_probability.push_back(of_mean);
    set_errors(values, scores_[i], keys, relative, drift, weights.typical[i], weights.worst[i]);
    add_errors(p, products[i], squares[i], keys, per_m, alone ? of_mean : ErrorSize(), weights.typical[i],
               weights.worst[i]);
  }
  std::copy_n(probabilities_[0], probabilities_.size(), gradients.shares[0]);
  pass_through_cap(gradients);
  return gradients;
}

void AttentionBlock::pass_through_cap(ScoreGradients& gradients) const {
  const WeightMatrix& weights = gradients.weights;
  for (double* numbers : {weights.values[0], weights.typical[0], weights.worst[0], gradients.shares[0]}) {
    for (std::int64_t i = 0; i < slopes_.size(); ++i) numbers[i] *= slopes_[0][i];
  }
}

}  // namespace opdiff
