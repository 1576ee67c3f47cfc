#include "harness/numerics/sum.hpp"

#include "harness/numerics/rounding.hpp"

namespace opdiff {
namespace {

bool is_exact_integer(const Num& x) { return x.bound == 0 && x.low == 0 && x.value == std::trunc(x.value); }

}  // namespace

void Sum::add_finite(long double term) {
  ++count_;
  const auto nearest = static_cast<double>(term);
  if (first_term_ == 0) first_term_ = nearest;
  if (nearest == first_term_ && nearest != 0) ++first_terms_;
  if (ordinary_) running_ = running_float_;
  running_ = round_to(current_arithmetic.accumulator(), running_ + round_to(current_arithmetic.working, nearest));
  if (ordinary_) running_float_ = static_cast<float>(running_);
  if (current_arithmetic.extended()) {
    extended_totals_.add(term, running_);
  } else {
    totals_.add(nearest, running_);
  }
}

void Sum::add(const Num& term) {
  integers_ = integers_ && is_exact_integer(term);
  if (detail::is_lost(term)) {
    undecidable_ = true;
  } else if (!std::isfinite(term.value)) {
    non_finite_ += term.value;
  } else if (ordinary_) {
    ++count_;
    carried_ += term.bound;
    running_float_ += static_cast<float>(term.value);
    totals_.add(term.value, running_float_);
  } else {
    carried_ += term.bound;
    add_finite(term.precise());
  }
}

void Sum::add_independent(const Num& term, const Num& factor) {
  if (term.bound == 0 || !term.is_finite() || detail::is_lost(term)) return add(term);
  add(without_bound(term));
  integers_ = false;
  along_terms_.add(ErrorSize::of_steps(term.bound), std::copysign(1.0, term.value));
  along_factors_.add(ErrorSize::of_steps(term.bound), std::copysign(1.0, factor.value));
}

void Sum::add_product_by_rounded(const Num& factor, const Num& rounded) {
  const Num term = factor * rounded;
  if (rounded.bound == 0 || !term.is_finite() || detail::is_lost(term)) return add_product(factor, rounded);
  products_ = true;
  carried_ += factor.bound * (std::abs(rounded.value) + rounded.bound);
  add_independent(without_bound(factor) * rounded, factor);
}

double Sum::error_of_terms() const {
  if (along_terms_.empty()) return carried_;
  return carried_ + std::max(along_terms_.total(copies()).bound(), along_factors_.total(copies()).bound());
}

void Sum::add_lanes(const double* values, const double* bounds, int count) {
  for (int i = 0; i < count && integers_; ++i) integers_ = is_exact_integer(Num::within(values[i], bounds[i]));
  // Copies, which stay in registers.
  Totals<double> totals = totals_;
  float running = running_float_;
  double carried = carried_;
  for (int i = 0; i < count; ++i) {
    carried += bounds[i];
    running += static_cast<float>(values[i]);
    totals.add(values[i], running);
  }
  count_ += count;
  undecidable_ = undecidable_ || std::isnan(totals.sum);
  totals_ = totals;
  running_float_ = running;
  carried_ = carried;
}

void Sum::add_any_product(const Num& a, const Num& b) {
  if (a.bound + b.bound != 0 || !a.is_finite() || !b.is_finite()) return add(a * b);
  // The sum's bound covers the rounding of a product of inputs.
  integers_ = integers_ && is_exact_integer(a) && is_exact_integer(b);
  add_finite(a.precise() * b.precise());
}

template <class Real>
SumRule<Real> Sum::rule() const {
  return {current_arithmetic, static_cast<Real>(count_), products_, kind_ == Kind::convolution};
}

template <class Real>
Real Sum::size_of_partial_sums(const Totals<Real>& totals) const {
  // Another order may add the copies of each term first, however well they cancel in this one.
  return std::sqrt(std::max(totals.peak * totals.peak, (copies() - 1) * totals.squares) + totals.squares);
}

template <class Real>
bool Sum::may_overflow(const Totals<Real>& totals, Real m) const {
  if (totals.magnitudes + error_of_terms() > format_of(current_arithmetic.working).largest) return true;
  // A 16-bit partial sum is only as large as the bound expects it to be.
  return rule<Real>().in_halves() && count_ > 1 &&
         std::min<Real>(totals.magnitudes, 4 * m) > format_of(current_arithmetic.storage).largest;
}

template <class Real>
Num Sum::total_of(const Totals<Real>& totals) const {
  const SumRule<Real> own = rule<Real>();
  const Real m = size_of_partial_sums(totals);
  const bool lost = undecidable_ || may_overflow(totals, m);
  const bool transform = own.under(kTransform);
  // A transform spreads NaN too.
  if (transform && (lost || non_finite_ != 0 || std::isinf(current_arithmetic.spread))) return Num::undecidable();
  if (std::isnan(non_finite_)) return Num::exact(non_finite_);
  if (lost) return Num::undecidable();
  if (non_finite_ != 0) return Num::exact(non_finite_);
  if (count_ == 0 && !transform) return {};
  const Real error = own.error(m, totals.lag, totals.magnitudes) + own.underflow_of_parts();
  return detail::rounded<Real>(totals.sum, error_of_terms() + error + own.underflow_of_terms());
}

Num Sum::total() const { return current_arithmetic.extended() ? total_of(extended_totals_) : total_of(totals_); }

Num Sum::as_output() const {
  const Num sum = total();
  const double magnitudes = totals_.magnitudes + static_cast<double>(extended_totals_.magnitudes);
  const bool exact = integers_ && magnitudes < 1 / current_arithmetic.u && !rule<double>().under(~Allowances{0});
  return exact ? without_bound(sum) : sum;
}

double Sum::spread() const {
  if (!rule<double>().under(kTransform)) return 0;
  const auto spread_of = [&]<class Real>(const Totals<Real>& totals) {
    const Real m = size_of_partial_sums(totals);
    const bool finite = !undecidable_ && non_finite_ == 0 && !may_overflow(totals, m);
    return finite ? static_cast<double>(std::sqrt(static_cast<Real>(count_)) * m) : HUGE_VAL;
  };
  return current_arithmetic.extended() ? spread_of(extended_totals_) : spread_of(totals_);
}

}  // namespace opdiff
