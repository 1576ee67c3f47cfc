#include "harness/user_ops/measured_bound.hpp"

#include "harness/numerics/sum_rule.hpp"

namespace opdiff {
namespace {

constexpr double kSingleRoundoff = 0x1p-24;

// Of the finite numbers that are not zero, by magnitude; 0 if there are none.
double quantile(std::vector<double> numbers, double share) {
  std::erase_if(numbers, [](double number) { return number == 0 || !std::isfinite(number); });
  if (numbers.empty()) return 0;
  const auto place = numbers.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(numbers.size()));
  std::ranges::nth_element(numbers, place, {}, [](double number) { return std::abs(number); });
  return std::abs(*place);
}

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace

MeasuredBound::MeasuredBound(Measurement found, DType output, DType computed_in, bool leans)
    : found_(std::move(found)),
      output_(output),
      in_double_(computed_in == DType::f64),
      leans_(leans),
      usual_terms_(quantile(found_.terms, 0.5)),
      usual_sensitivity_(quantile(found_.sensitivity, 0.5)) {
  for (std::size_t i = 0; i < found_.value.size(); ++i) {
    if (std::isfinite(magnitude(i))) largest_ = std::max(largest_, magnitude(i));
  }
  unexplained_ = unexplained_error();
}

// The M of a sum's bound. A few probes may all miss an element's sensitivity by luck, so the usual one has a say.
double MeasuredBound::magnitude(std::size_t i) const {
  return std::hypot(found_.value[i], found_.sensitivity[i], usual_sensitivity_ / 2);
}

double MeasuredBound::own_error(std::size_t i) const {
  const double error = std::abs(found_.single[i] - found_.value[i]);
  return std::isfinite(error) ? error : 0;
}

// A sum in any order, and a few library functions around it.
double MeasuredBound::modelled_error(std::size_t i) const {
  return (sum_error::of_rounding(1, terms(i), 1.0) + 8) * magnitude(i);
}

// Rounding that errors in the inputs do not imitate, such as a coordinate's. One element shows it only by luck, so it
// is taken over the whole output. A rare jump, where the two runs took different branches, stays with its element.
double MeasuredBound::unexplained_error() const {
  const double usual_value = quantile(found_.value, 0.5);
  std::vector<double> errors;
  std::vector<double> jumps;
  for (std::size_t i = 0; i < found_.value.size(); ++i) {
    if (!(own_error(i) > kSingleRoundoff * modelled_error(i) / 4)) continue;
    (own_error(i) > 0x1p-8 * usual_value ? jumps : errors).push_back(own_error(i));
  }
  if (jumps.size() > errors.size() && 2 * jumps.size() > found_.value.size()) return quantile(jumps, 0.5);
  return quantile(errors, 0.9);
}

bool MeasuredBound::computes_in_single() const {
  return !is_float(output_) ||
         std::ranges::all_of(found_.single, [](double value) { return same(value, round_to(DType::f32, value)); });
}

Num MeasuredBound::exact_at(std::size_t position) const {
  const double value = found_.value[position];
  const double single = found_.single[position];
  if (in_double_ || same(round_to(output_, value), round_to(output_, single))) return Num::exact(value);
  return is_any_float(output_) ? either(Num::exact(value), Num::exact(single)) : Num::undecidable();
}

Num MeasuredBound::at(std::size_t position) const {
  const double value = found_.value[position];
  const bool runs_agree = in_double_ || same(value, found_.single[position]);
  if (!is_any_float(output_))
    return runs_agree && found_.sensitivity[position] == 0 ? Num::exact(value) : Num::undecidable();
  if (!std::isfinite(value) || (!in_double_ && !std::isfinite(found_.single[position]))) {
    return runs_agree ? Num::exact(value) : Num::undecidable();
  }

  const Arithmetic& arithmetic = current_arithmetic;
  const double half_u = format_of(arithmetic.storage).roundoff;
  const double n = terms(position);
  const double m = magnitude(position);
  const double own = (4 * own_error(position) + 16 * unexplained_) / kSingleRoundoff;
  double units = modelled_error(position) + own;
  // Errors that lean add up as those of truncation do.
  if (leans_ || tensor_cores_may_run(arithmetic)) units += sum_error::of_truncation(1, n, m);
  if (arithmetic.worst_case) units += sum_error::at_worst(1, n, std::sqrt(n) * m);
  if (arithmetic.allows(kTransform)) units += sum_error::of_transform(1, std::sqrt(n) * largest_);
  double bound = units * arithmetic.u + n * arithmetic.tiny;
  if (arithmetic.allows(kHalfArithmetic | kHalfAccumulate)) bound += half_u * modelled_error(position);
  if (arithmetic.allows(kHalfOperands)) bound += sum_error::of_stored_parts(arithmetic.storage, m);
  if (arithmetic.allows(kTf32)) bound += sum_error::of_tf32(m);
  if (arithmetic.allows(kFastMath)) bound += 0x1p-11 * m;  // That of tanh.approx, the coarsest.
  return std::isfinite(bound) ? Num::within(value, bound) : Num::undecidable();
}

}  // namespace opdiff
