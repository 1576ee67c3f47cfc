// With g the upstream gradient, z the standardized input and h = g * weight, a norm's
//   grad_input = (h - mean of h - z * mean of h * z) / sqrt(variance + eps), with means over the group.
#include "reference/norms/normalization_gradients.hpp"

namespace opdiff {
namespace {

Slicing input_gradient(const Normalization& norm, const Tensor& grad) {
  const auto h = [=](const auto& at) { return norm.weighted(at, grad(at)); };
  if (norm.given_mean) {
    return by_element(2 * kGroupElementCost, [=](const Dims& at) {
      // Each order of the three factors overflows at a different point.
      const Num g = grad(at);
      const Num scale = saved_standardizer(norm, at).scale;
      return either(g * norm.weighted(at, scale), either(norm.weighted(at, g) * scale, norm.weighted(at, g * scale)));
    });
  }
  const auto summarize = [=](const auto& first) {
    const Standardizer group = saved_standardizer(norm, first);
    long double magnitudes = 0;
    Projection sums = project(norm, group, first, norm.groups.extent, [&](const auto& at) {
      const auto g = grad(at);
      auto weighted = norm.weighted(at, g);
      magnitudes += magnitude_of(g) + magnitude_of(weighted);
      return weighted;
    });
    if (gradient_may_overflow(norm.groups.size(), group, magnitudes)) sums.standardized = Num::undecidable();
    return std::pair(group, Projection{sums.plain / norm.groups.size(), sums.standardized / norm.groups.size()});
  };
  return norm.groups.map(summarize, [=](const auto& at, const std::pair<Standardizer, Projection>& summary) {
    const auto& [group, means] = summary;
    const auto z = norm.deviation(at, group.mean) * group.scale;
    return ((norm.centered ? h(at) - means.plain : h(at)) - z * means.standardized) * group.scale;
  });
}

}  // namespace

bool gradient_may_overflow(std::int64_t size, const Standardizer& group, long double magnitudes) {
  if (!group.scale.is_finite()) return false;
  const long double scale = group.scale.value;
  const long double largest_input = 1 + 2 * std::abs(group.mean.value) + std::sqrt(size) / scale;
  const long double reach = magnitudes * largest_input * std::pow(std::max(scale, 1.0L), 3);
  return reach * std::max(1.0L, largest_input * std::min(scale, 1.0L)) > format_of(current_arithmetic.working).largest;
}

void define_norm_gradients(Problem& problem, const Normalization& norm) {
  problem.gradient(norm.input, input_gradient(norm, problem.upstream()));
  define_parameter_gradients(problem, norm);
}

}  // namespace opdiff
