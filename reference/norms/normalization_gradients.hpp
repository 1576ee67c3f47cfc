// What the gradients of a norm's input and of its parameters share.
#pragma once

#include "reference/norms/normalization.hpp"

namespace opdiff {

template <class First>
Standardizer saved_standardizer(const Normalization& norm, const First& first) {
  const Standardizer group = norm.standardizer(first);
  return {norm.given_mean ? group.mean : stored(group.mean), stored(group.scale)};
}

/// The sums of some factors, and of each times its standardized input, over part of one group.
struct Projection {
  Num plain;
  Num standardized;
};

template <class First, class Factor>
Projection project(const Normalization& norm, const Standardizer& group, const First& first, const Dims& extent,
                   Factor factor_at) {
  const Num center = without_bound(group.mean);
  Sum factors;
  Sum products;
  for_each_in_box(first, extent, [&](const auto& at) {
    const auto factor = unless_infinite(factor_at(at));
    factors.add(factor);
    const auto product = factor * norm.deviation(at, center);
    // In the working type, its roundings are no more than the sum's own. No screen runs under 16-bit arithmetic.
    if constexpr (std::same_as<decltype(product), const Num>) {
      if (current_arithmetic.allows(kHalfArithmetic)) return products.add_independent(product);
    }
    products.add(product);
  });
  // All terms have the same error in the mean, and the same in the scale.
  const Num plain = factors.total();
  const double off_center = norm.centered ? group.mean.bound * (std::abs(plain.value) + plain.bound) : 0;
  return {plain, unless_infinite(products.total().widened(off_center) * group.scale)};
}

/// Kernels expand the input's gradient to a * g + b * input + c, where b holds the cube of the scale and the sum of
/// g * input, perhaps before the weight is applied. `magnitudes` is the sum of abs(g) over a group of `size` elements,
/// with and without the weight.
bool gradient_may_overflow(std::int64_t size, const Standardizer& group, long double magnitudes);

void define_parameter_gradients(Problem& problem, const Normalization& norm);

}  // namespace opdiff
