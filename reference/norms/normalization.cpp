#include "reference/norms/normalization.hpp"

#include "reference/common/promotion.hpp"
#include "reference/norms/normalization_screen.hpp"

namespace opdiff {
namespace {

// A kernel may compute input * scale + shift, which overflows sooner and makes NaN of some infinities.
Num allowing_for(const Num& shift, const Num& scaled) {
  if (scaled.is_nan()) return scaled;
  const double reach = std::abs(shift.value) + (std::isfinite(scaled.value) ? std::abs(scaled.value) : 0);
  if (!(reach < current_arithmetic.largest)) return Num::undecidable();
  return current_arithmetic.allows(kHalfIntermediates) ? scaled.widened(stored(without_bound(shift)).bound) : scaled;
}

template <class Index>
NumberAt<Index> normalized(const Normalization& norm, const Index& at, const Standardizer& group) {
  const auto scale = staged(norm.weighted(at, staged(group.scale)));
  const Num mean = staged(group.mean);
  auto scaled = norm.deviation(at, mean) * scale;
  if (norm.centered) scaled = allowing_for(mean * scale, scaled);
  return norm.bias ? staged(scaled) + norm.bias(at.part(norm.parameters_from, norm.parameters_to)) : scaled;
}

DType dtype_of_parameters(const Problem& problem) {
  if (problem.operands.size() == 1) return problem.dtype;
  const Operand& first = problem.operands[1];  // They follow the input.
  require_parameter_dtype(problem, first.name, first.dtype);
  for (const Operand& other : problem.operands) {
    require(other.name == "input" || other.dtype == first.dtype,
            "\"{}\" is {} and \"{}\" is {}, but the parameters must have one dtype", first.name, name_of(first.dtype),
            other.name, name_of(other.dtype));
  }
  return first.dtype;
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
          parameter.shape(), parameter_shape());
}

template <class First>
Moments Normalization::moments(const First& first) const {
  if (given_mean) return {given_mean(first[1]), given_variance(first[1])};
  Num mean;
  if (centered) {
    Sum sum;
    groups.for_each(first, [&](const auto& at) { sum.add(input(at)); });
    mean = sum.total() / groups.size();
  }
  // Deviations sum to 0, so an error in the mean adds only its square to the variance.
  const Num center = without_bound(mean);
  Sum squares;
  groups.for_each(first, [&](const auto& at) {
    const auto distance = deviation(at, center);
    squares.add(distance * distance);
  });
  // A running mean turns an infinity into NaN, where a sum keeps it.
  return {unless_infinite(mean), squares.total() / groups.size(), mean.bound * mean.bound};
}

template <class First>
Standardizer Normalization::standardizer(const First& first) const {
  const Moments group = moments(first);
  const Num padded = staged(group.variance) + eps;
  const Num scale = rsqrt(padded);
  if (group.excess == 0 || scale.is_nan()) return {group.mean, scale};
  // The excess can only lower the scale, so even one past the variance leaves it decidable.
  const Num lowest = rsqrt(padded + Num::exact(group.excess));
  return {group.mean, lowest.is_finite() ? scale.widened(scale.value - lowest.value) : Num::undecidable()};
}

template Moments Normalization::moments(const Dims&) const;
template Standardizer Normalization::standardizer(const Dims&) const;
template Standardizer Normalization::standardizer(const VectorStart&) const;

void Normalization::define(Problem& problem, const std::function<void()>& more_outputs) const {
  require_parameter(weight);
  require_parameter(bias);
  // As in PyTorch, the statistics that the backward pass reads are as wide as the parameters.
  problem.save_in(dtype_of_parameters(problem));
  const Normalization norm = *this;
  const auto standardizer_of = [=](const auto& first) { return norm.standardizer(first); };
  const auto output = [=](const auto& at, const Standardizer& group) { return normalized(norm, at, group); };
  // With given statistics, an element needs no other.
  const auto alone = [=](const Dims& at) { return output(at, standardizer_of(at)); };
  const auto screen = [=] { return screen_of_groups(norm.groups, standardizer_of, output); };
  problem.output(input.shape(), given_mean ? by_element(2 * kGroupElementCost, alone).screened_by(screen)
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
