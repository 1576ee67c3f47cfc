#include "harness/core/sum.hpp"

#include "harness/core/rounding.hpp"

namespace opdiff {
namespace {

bool is_exact_integer(const Num& x) { return x.bound == 0 && x.low == 0 && x.value == std::trunc(x.value); }

DType accumulator_type() {
  return current_arithmetic.allows(kHalfAccumulate) ? current_arithmetic.storage : current_arithmetic.working;
}

// The allowances that bear on a sum of this kind.
Allowances allowances_on(Sum::Kind kind, bool products) {
  const Allowances relevant =
      kHalfIntermediates | kHalfAccumulate | (products ? kTf32 : 0) | (kind == Sum::Kind::convolution ? kTransform : 0);
  return current_arithmetic.allowed & relevant;
}

}  // namespace

void Sum::add_finite(long double term) {
  ++count_;
  const auto nearest = static_cast<double>(term);
  if (first_term_ == 0) first_term_ = nearest;
  if (nearest == first_term_ && nearest != 0) ++first_terms_;
  if (ordinary_) running_ = running_float_;
  running_ = round_to(accumulator_type(), running_ + round_to(current_arithmetic.working, nearest));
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
Num Sum::total_of(const Totals<Real>& totals) const {
  Arithmetic& arithmetic = current_arithmetic;
  const Allowances allowed = allowances_on(kind_, products_);
  const bool transform = (allowed & kTransform) != 0;
  const bool in_halves = (allowed & (kHalfIntermediates | kHalfAccumulate)) != 0;
  const FloatFormat storage = format_of(arithmetic.storage);
  const auto n = static_cast<Real>(count_);
  // Another order may add the copies of each term first, however well they cancel in this one.
  const Real copies = std::min(first_terms_, arithmetic.repeats);
  const Real m = std::sqrt(std::max(totals.peak * totals.peak, (copies - 1) * totals.squares) + totals.squares);

  // Some order of addition could overflow. A 16-bit partial sum is only as large as the bound expects it to be.
  const bool overflow = totals.magnitudes + carried_ > format_of(arithmetic.working).largest ||
                        (in_halves && count_ > 1 && std::min<Real>(totals.magnitudes, 4 * m) > storage.largest);
  if (transform) {
    const bool finite = !overflow && !undecidable_ && non_finite_ == 0;
    arithmetic.spread_seen =
        std::max(arithmetic.spread_seen, finite ? static_cast<double>(std::sqrt(n) * m) : HUGE_VAL);
    if (!finite || std::isinf(arithmetic.spread)) return Num::undecidable();  // A transform spreads NaN too.
  }
  if (std::isnan(non_finite_)) return Num::exact(non_finite_);
  if (undecidable_ || overflow) return Num::undecidable();
  if (non_finite_ != 0) return Num::exact(non_finite_);
  if (count_ == 0 && !transform) return {};

  const double u = format_of(accumulator_type()).roundoff;
  Real error = 0;
  if (transform) error = 32 * u * std::max<Real>(arithmetic.spread, std::sqrt(n) * m);
  if (arithmetic.worst_case) {
    error += 2 * u * n * totals.magnitudes;
  } else if (count_ > 1 || products_) {
    error += (transform ? 0 : 4 * u * std::sqrt(n) * m) + 4 * totals.lag;
    // Tensor cores truncate as they add.
    if (products_ && (is_half(arithmetic.storage) || (allowed & kTf32) != 0)) error += arithmetic.u * n * m / 4;
  }
  if ((allowed & kTf32) != 0) error += 8 * 0x1p-11 * m;
  if ((allowed & kHalfIntermediates) != 0) error += 4 * storage.roundoff * m;
  if (in_halves) error += std::sqrt(n) * storage.subnormal;
  return detail::rounded<Real>(totals.sum, carried_ + error + n * arithmetic.tiny);
}

Num Sum::total() const { return current_arithmetic.extended() ? total_of(extended_totals_) : total_of(totals_); }

Num Sum::as_output() const {
  const Num sum = total();
  const double magnitudes = totals_.magnitudes + static_cast<double>(extended_totals_.magnitudes);
  const bool exact = integers_ && magnitudes < 1 / current_arithmetic.u && allowances_on(kind_, products_) == 0;
  return exact ? without_bound(sum) : sum;
}

}  // namespace opdiff
