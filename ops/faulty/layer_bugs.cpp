// Defects in the formulas of softmax and the norms.
#include <numeric>

#include "ops/faulty/scalar.hpp"
#include "ops/kernels/norms/normalization.hpp"

namespace opdiff::faulty {
namespace {

// An f64 case gets the right kernel, or it would fail for f32's precision and not for the defect.
bool is_f64(const Context& context) { return context.dtype().bits == 64; }

void unshifted_softmax(const Context& context) {
  const Tensor input = context.input("input");
  if (is_f64(context) || input.rank() == 0) return right_forward(context);
  const Tensor output = context.output("output", input.shape);
  const Index axis = kernels::wrap_axis(context.integer("dim"), input.rank());
  each_index(input.narrow(axis, 0, 1).shape, [&](Sizes at) {
    const auto exponential = [&] { return std::exp(static_cast<float>(load(input, at))); };
    float sum = 0;
    for (at[axis] = 0; at[axis] < input.size(axis); ++at[axis]) sum += exponential();
    for (at[axis] = 0; at[axis] < input.size(axis); ++at[axis]) store(output, at, exponential() / sum);
  });
}
const Planted unshifted_softmax_bug({.name = "softmax-no-maximum",
                                     .defect = "subtracts no maximum before exp",
                                     .ops = {"softmax"},
                                     .forward = unshifted_softmax});

/// Runs layer_norm with each group's right statistics changed by `spoil(statistics, the group's values, eps)`.
template <class Spoil>
void layer_norm_with(const Context& context, Spoil spoil) {
  const Tensor input = context.input("input");
  if (is_f64(context) || input.count() == 0) return right_forward(context);
  const Sizes normalized = context.integers("normalized_shape");
  const Index first = input.rank() - std::ssize(normalized);
  kernels::Norm norm{input.shape,        kernels::axis_range(first, input.rank()), first, input.rank(), normalized,
                     context.real("eps")};
  kernels::normalize(context, norm);
  auto* statistics = norm.statistics(context).data<kernels::GroupStatistics<float>>();
  each_index(kernels::pick(input.shape, kernels::axis_range(0, first)), [&](const Sizes& row) {
    std::vector<float> values;
    each_index(normalized, [&](const Sizes& at) { values.push_back(load(input, kernels::join(row, at))); });
    spoil(*statistics++, values, static_cast<float>(norm.eps));
  });
  norm.measures = false;
  kernels::normalize(context, norm);
}

void norm_of_raw_moments(const Context& context) {
  layer_norm_with(context, [](auto& group, const std::vector<float>& values, float eps) {
    const float squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0F);
    group.scale =
        1 / std::sqrt(std::max(squares / static_cast<float>(values.size()) - group.mean * group.mean, 0.0F) + eps);
  });
}
const Planted norm_of_raw_moments_bug({.name = "norm-raw-moments",
                                       .defect = "takes a norm's variance as E[x^2] - E[x]^2",
                                       .ops = {"layer_norm"},
                                       .forward = norm_of_raw_moments});

void misplaced_eps(const Context& context) {
  layer_norm_with(context, [](auto& group, const std::vector<float>& /*values*/, float eps) {
    group.scale = 1 / (std::sqrt(group.variance) + eps);
  });
}
const Planted misplaced_eps_bug({.name = "norm-misplaced-eps",
                                 .defect = "adds eps to the standard deviation, not to the variance",
                                 .ops = {"layer_norm"},
                                 .forward = misplaced_eps});

}  // namespace
}  // namespace opdiff::faulty
