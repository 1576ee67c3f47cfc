#include "reference/attention/attention_weights.hpp"

namespace opdiff {

ErrorSize growth_by(const ErrorSize& error) {
  constexpr double kMany = ErrorSize::kTypicalInBound;
  return {std::expm1(kMany * error.typical) / kMany, std::expm1(error.worst)};
}

Num exact_part(const Num& number) {
  return std::abs(number.value) + number.bound <= current_arithmetic.largest ? without_bound(number) : number;
}

Weight Weight::of(const Num& number) { return {exact_part(number), ErrorSize::of_steps(bound_part(number)), {}}; }

Weight Weight::as_operand(int roundings, double scale) const {
  if (!current_arithmetic.allows(kHalfOperands) || !value.is_finite()) return *this;
  const FloatFormat format = format_of(current_arithmetic.storage);
  const double reach = std::abs(value.value) + own.worst + added.worst;
  if (reach * std::max(scale, 1.0) > format.largest) return {Num::undecidable(), {}, {}};
  // Not its own ulp, since a kernel rounds some multiple of it.
  const double underflow = std::min(reach, format.subnormal / 2 / std::min(scale, 1.0));
  return {value, own + operand_error(roundings) * (reach + underflow / format.roundoff), added};
}

Weight Weight::times(const Num& factor) const {
  const Weight product = of(value * factor);
  const double most = std::abs(factor.value) + bound_part(factor);
  return {product.value, own * most + product.own, added * most};
}

void WeightedSum::add(const Weight& weight, const Num& factor) {
  sum_.add_product(weight.against(factor), factor);
  own_.add(weight.own, std::signbit(weight.value.value) ? -factor.value : factor.value);
  if (weight.added.worst != 0) added_.add(weight.added, factor.value);
}

void WeightedSum::add_hidden(const Weight& weight, const Num& factor) {
  sum_.add_zero_times(weight.value);
  sum_.add_zero_times(factor);
}

Num WeightedSum::total(const ErrorSize& shared) const {
  const Num sum = of_exact_weights();
  if (!sum.is_finite()) return sum;
  return without_bound(sum).widened(
      (ErrorSize::of_sum(sum.bound) + own_.total(copies()) + added_.total(copies()) + shared).bound());
}

}  // namespace opdiff
