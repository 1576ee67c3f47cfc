// The norms' arguments, and batch_norm's running statistics.
#include <limits>

#include "ops/arguments/norms.hpp"
#include "ops/kernels/core/launch.hpp"
#include "ops/kernels/norms/normalization.hpp"

namespace opdiff::kernels::norms {
namespace {

Norm over_last_axes(const Context& context, double eps) {
  const Tensor input = context.input("input");
  const Index first = arguments::first_normalized_axis(context);
  const Sizes axes = axis_range(first, input.rank());
  return {input.shape, axes, first, input.rank(), pick(input.shape, axes), eps};
}

Norm layer_norm(const Context& context) { return over_last_axes(context, context.real("eps")); }

Norm rms_norm(const Context& context) {
  const double fallback = same(context.dtype(), plugin::kF64) ? std::numeric_limits<double>::epsilon()
                                                              : std::numeric_limits<float>::epsilon();
  Norm norm = over_last_axes(context, context.has_attr("eps") ? context.real("eps") : fallback);
  norm.centered = false;
  return norm;
}

Norm group_norm(const Context& context) {
  arguments::check_group_norm(context);
  const Tensor input = context.input("input");
  const Index groups = context.integer("num_groups");
  const Tensor grouped = input.split(1, {groups, input.shape[1] / groups});
  return {grouped.shape, axis_range(2, grouped.rank()), 1, 3, {input.shape[1]}, context.real("eps")};
}

Norm batch_norm(const Context& context) {
  arguments::check_batch_norm(context);
  const Tensor input = context.input("input");
  Norm norm{input.shape, join({0}, axis_range(2, input.rank())), 1, 2, {input.shape[1]}, context.real("eps")};
  norm.measures = context.flag("training");
  return norm;
}

/// Moves the running statistics towards the batch's in training, and else takes them for the batch's.
template <class T>
struct Exchange {
  using A = Acc<T>;
  GroupStatistics<A>* statistics;
  T *means, *variances;
  A momentum, unbias, eps;
  bool training;

  OPDIFF_HD void operator()(const Offsets<3>& at) const {
    GroupStatistics<A>& batch = statistics[at[0]];
    const A mean = means[at[1]];
    const A variance = variances[at[2]];
    if (training) {
      means[at[1]] = T((1 - momentum) * mean + momentum * batch.mean);
      variances[at[2]] = T((1 - momentum) * variance + momentum * (batch.variance * unbias));
    } else {
      batch = {mean, variance, 1 / std::sqrt(variance + eps)};
    }
  }
};

void exchange_running_statistics(const Context& context, const Norm& norm) {
  const Tensor mean = norm.parameter(context, "running_mean");
  const Tensor variance = norm.parameter(context, "running_var");
  for (const Tensor& running : {mean, variance}) {
    require(!norm.measures || running.shape[1] < 2 || running.strides[1] != 0,
            "running statistics that are updated cannot be broadcast");
  }
  if (mean.count() == 0) return;
  const auto count = static_cast<double>(norm.group_size());
  const Tensor statistics = norm.statistics(context);
  visit_float(mean.dtype, [&]<class T>() {
    using A = Acc<T>;
    for_each(context, walk(norm.parameter_shape, {Sizes{1}, Sizes{mean.strides[1]}, Sizes{variance.strides[1]}}),
             Exchange<T>{statistics.data<GroupStatistics<A>>(), mean.data<T>(), variance.data<T>(),
                         static_cast<A>(context.real("momentum")), static_cast<A>(count / (count - 1)),
                         static_cast<A>(norm.eps), norm.measures});
  });
}

template <Norm (*Describe)(const Context&)>
void forward(const Context& context) {
  const Norm norm = Describe(context);
  if (norm.measures) normalize(context, norm);
  if (context.has_input("running_mean")) exchange_running_statistics(context, norm);
  if (!norm.measures) normalize(context, norm);
}

template <Norm (*Describe)(const Context&)>
void backward(const Context& context) {
  normalize_backward(context, Describe(context));
}

const Registration kBatchNorm("batch_norm", forward<batch_norm>, backward<batch_norm>, Mixing::kWideParameters);
const Registration kGroupNorm("group_norm", forward<group_norm>, backward<group_norm>, Mixing::kWideParameters);
const Registration kLayerNorm("layer_norm", forward<layer_norm>, backward<layer_norm>, Mixing::kWideParameters);
const Registration kRmsNorm("rms_norm", forward<rms_norm>, backward<rms_norm>, Mixing::kWideParameters);

}  // namespace
}  // namespace opdiff::kernels::norms
