#include "harness/screen/sums.hpp"

#include "harness/numerics/independent_errors.hpp"
#include "harness/numerics/sum_rule.hpp"
#include "harness/screen/lanewise.hpp"

namespace opdiff {
namespace {

using namespace detail;

// Only a sum that is an integer can be one of integers.
bool might_be_exact(double sum, double squares, const SumCoefficients& rule) {
  return static_cast<int>(sum == std::nearbyint(sum)) & static_cast<int>(squares <= rule.exact_below);
}

OPDIFF_VECTORIZED void add_lanes(SumVector::Totals& __restrict totals, const NumVector& terms) {
  for (int i = 0; i < terms.count; ++i) {
    const double term = terms.value[i];
    totals.sum[i] += term;
    totals.squares[i] += term * term;
    totals.peak[i] = std::max(totals.peak[i], std::abs(totals.sum[i]));
    totals.running[i] = static_cast<float>(totals.running[i]) + static_cast<float>(term);
    totals.lag[i] = std::max(totals.lag[i], std::abs(totals.running[i] - totals.sum[i]));
    totals.carried[i] += terms.bound[i];
  }
}

OPDIFF_VECTORIZED void add_bounds(SumVector::Totals& __restrict totals, const NumVector& terms,
                                  const NumVector& factors) {
  for (int i = 0; i < terms.count; ++i) {
    const double bound = terms.bound[i];
    totals.bound_squares[i] += bound * bound;
    totals.along_terms[i] += std::copysign(bound, terms.value[i]);
    totals.along_factors[i] += std::copysign(bound, factors.value[i]);
    const double leaning = std::max(std::abs(totals.along_terms[i]), std::abs(totals.along_factors[i]));
    totals.bound_peak[i] = std::max(totals.bound_peak[i], leaning);
  }
}

OPDIFF_VECTORIZED void finish_lanes(const SumVector::Totals& totals, SumCoefficients rule, bool independent,
                                    NumVector& __restrict result) {
  for (int i = 0, count = result.count; i < count; ++i) {
    const double m = std::sqrt(totals.peak[i] * totals.peak[i] + totals.squares[i]);
    const double scatter = std::sqrt(totals.bound_peak[i] * totals.bound_peak[i] + totals.bound_squares[i]);
    const double likely = ErrorSize::kTypicalInBound * ErrorSize::of_steps(scatter).typical;
    const double carried = independent ? std::min(totals.carried[i], likely) : totals.carried[i];
    const double bound = carried + rule.per_m * m + rule.per_lag * totals.lag[i] + rule.least;
    const double sum = std::abs(totals.sum[i]) + bound <= NumVector::kLargest ? totals.sum[i] : kUnknown;
    result.value[i] = totals.squares[i] <= rule.most_squares ? sum : kUnknown;
    result.bound[i] = might_be_exact(sum, totals.squares[i], rule) ? 0 : bound;
  }
}

OPDIFF_VECTORIZED void bound_row(std::size_t count, const double* per_m, const double* least, SumCoefficients longest,
                                 double shrinkage, double* __restrict sums, const float* squares,
                                 double* __restrict bounds) {
  for (std::size_t i = 0; i < count; ++i) {
    const double q = squares[i] * shrinkage;
    // The whole sum is one of the partial sums, so P is at least that.
    const double squared = sums[i] * sums[i] * shrinkage + q;
    const double m = std::sqrt(static_cast<float>(squared < kTiny ? 0 : squared));
    bounds[i] = might_be_exact(sums[i], q, longest) ? 0 : per_m[i] * m + least[i];
    sums[i] = squares[i] <= longest.most_squares ? sums[i] : kUnknown;
  }
}

}  // namespace

SumCoefficients SumCoefficients::of(std::int64_t terms, bool products) {
  const auto n = static_cast<double>(terms);
  // A lone term may be a bias, which is no product.
  const SumRule<double> own{current_arithmetic, n, products && terms > 1};
  SumCoefficients rule{.per_m = own.error(1, 0, 0), .per_lag = own.error(0, 1, 0)};
  rule.least = (terms == 0 ? 0 : own.underflow_of_terms() + kTiny) + own.underflow_of_parts();
  // No partial sum is above sqrt(n * Q). The square of this limit is still a float.
  const double limit = std::min(own.in_halves() ? format_of(current_arithmetic.storage).largest / 2 : HUGE_VAL, 0x1p60);
  rule.most_squares = limit * limit / std::max(n, 1.0);
  rule.exact_below = 1 / (kRoundoff * kRoundoff);
  return rule;
}

void SumVector::add(const NumVector& terms) {
  lanes_ = std::min(lanes_, terms.count);
  ++count_;
  add_lanes(totals_, terms);
}

void SumVector::add_independent(const NumVector& terms, const NumVector& factors) {
  add(terms);
  independent_ = true;
  add_bounds(totals_, terms, factors);
}

NumVector SumVector::finished(bool as_output) const {
  SumCoefficients rule = SumCoefficients::of(count_, false);
  if (!as_output) rule.exact_below = -1;
  NumVector result(NumVector::Blank{lanes_});
  finish_lanes(totals_, rule, independent_, result);
  return result;
}

NumVector SumVector::total() const { return finished(false); }
NumVector SumVector::as_output() const { return finished(true); }

RowRules::RowRules(const std::vector<std::int64_t>& terms, bool products) {
  const std::int64_t most = *std::ranges::max_element(terms);
  longest_ = SumCoefficients::of(most, products);
  // Q was summed in floats, and this is the most that their rounding can have added to it.
  shrinkage_ = std::exp(-static_cast<double>(most + 16) * kRoundoff);
  for (const std::int64_t count : terms) {
    const SumCoefficients rule = count == most ? longest_ : SumCoefficients::of(count, products);
    per_m_.push_back(rule.per_m);
    least_.push_back(rule.least);
  }
}

void RowRules::bound(double* sums, const float* squares, double* bounds) const {
  bound_row(per_m_.size(), per_m_.data(), least_.data(), longest_, shrinkage_, sums, squares, bounds);
}

}  // namespace opdiff
