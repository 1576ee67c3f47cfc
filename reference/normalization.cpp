#include "reference/normalization.hpp"

namespace opdiff {
namespace {

Num normalized(const Normalization& norm, const Dims& at, const Standardizer& group) {
  const Num scale = staged(norm.weighted(at, staged(group.scale)));
  const Num mean = staged(group.mean);
  Num scaled = norm.deviation(at, mean) * scale;
  if (norm.centered && !scaled.is_nan()) {
    // A kernel may compute input * scale + shift, which overflows sooner and makes NaN of some infinities.
    const Num shift = mean * scale;
    const double reach = std::abs(shift.value) + (std::isfinite(scaled.value) ? std::abs(scaled.value) : 0);
    if (!(reach < current_arithmetic.largest)) scaled = Num::undecidable();
    if (current_arithmetic.allows(kHalfIntermediates)) scaled = scaled.widened(stored(without_bound(shift)).bound);
  }
  return norm.bias ? staged(scaled) + norm.bias(at.part(norm.parameters_from, norm.parameters_to)) : scaled;
}

}  // namespace

Normalization::Normalization(const Problem& problem, const Dims& group_extent, double epsilon)
    : input(problem.input("input")),
      weight(problem.input("weight")),
      bias(problem.input("bias")),
      groups{input.shape(), group_extent},
      eps(epsilon) {}

void Normalization::require_parameter(const Tensor& parameter) const {
  if (!parameter) return;
  require(parameter.shape() == parameter_shape(), "\"{}\" has the shape {}, but needs {}", parameter.name(),
          to_string(parameter.shape()), to_string(parameter_shape()));
}

Moments Normalization::moments(const Dims& first) const {
  if (given_mean) return {given_mean(first[1]), given_variance(first[1])};
  Num mean;
  if (centered) {
    Sum sum;
    groups.for_each(first, [&](const Dims& at) { sum.add(input(at)); });
    mean = sum.total() / groups.size();
  }
  // Deviations sum to 0, so an error in the mean adds only its square to the variance.
  const Num center = without_bound(mean);
  Sum squares;
  groups.for_each(first, [&](const Dims& at) {
    const Num distance = deviation(at, center);
    squares.add(distance * distance);
  });
  // A running mean turns an infinity into NaN, where a sum keeps it.
  return {unless_infinite(mean), squares.total() / groups.size(), mean.bound * mean.bound};
}

Standardizer Normalization::standardizer(const Dims& first) const {
  const Moments group = moments(first);
  const Num padded = staged(group.variance) + eps;
  const Num scale = rsqrt(padded);
  if (group.excess == 0 || scale.is_nan()) return {group.mean, scale};
  // The excess can only lower the scale, so even one past the variance leaves it decidable.
  const Num lowest = rsqrt(padded + Num::exact(group.excess));
  return {group.mean, lowest.is_finite() ? scale.widened(scale.value - lowest.value) : Num::undecidable()};
}

void Normalization::define(Problem& problem, const std::function<void()>& more_outputs) const {
  require_parameter(weight);
  require_parameter(bias);
  const Normalization norm = *this;
  const auto standardizer_of = [=](const Dims& first) { return norm.standardizer(first); };
  const auto output = [=](const Dims& at, const Standardizer& group) { return normalized(norm, at, group); };
  // With given statistics, an element needs no other.
  problem.output(input.shape(), given_mean ? by_element(2 * kGroupElementCost,
                                                        [=](const Dims& at) { return output(at, standardizer_of(at)); })
                                           : groups.map(standardizer_of, output));
  if (more_outputs) more_outputs();
  define_norm_gradients(problem, norm);
}

void draw_norm_parameters(Draw& draw, const Dims& shape, bool has_bias) {
  if (draw.chance(0.7)) draw.input("weight", shape);
  if (has_bias && draw.chance(0.7)) draw.input("bias", shape);
  if (draw.chance(0.5)) draw.attr("eps", draw.pick({1e-12, 1e-6, 1e-3, 0.5}));
}

}  // namespace opdiff
