#include "ops/kernels/pooling/avg_pool.hpp"

namespace opdiff::kernels::avg_pool {
namespace {

Averagings averagings_of(const Context& context, const Pool& pool) {
  const bool counts_padding = context.has_attr("count_include_pad") && context.flag("count_include_pad");
  const bool overridden = context.has_attr("divisor_override");
  Averagings averagings;
  for (int axis = 0; axis < kVolumeAxes; ++axis) {
    const bool is_one = overridden || axis < kVolumeAxes - pool.spatial_axes;
    averagings[axis] = {pool.axes[axis], counts_padding, is_one ? 1 : 0};
  }
  if (overridden) averagings.back().fixed = context.integer("divisor_override");
  return averagings;
}

void forward(const Context& context) {
  const Pool pool(context);
  const Averagings averagings = averagings_of(context, pool);
  const Tensor output = pool.volumes(context.output("output", pool.output_shape));
  visit_float(output.dtype, [&]<class T>() {
    pool.reduce_windows(context, output, whole(output.shape), [&](const PoolWindows& windows, const Tensor& input) {
      return Average<T>{windows, averagings, input.data<T>(), output.data<T>()};
    });
  });
}

void backward(const Context& context) {
  const Pool pool(context);
  const Tensor upstream = pool.volumes(context.grad_output(pool.output_shape));
  resample(context, averagings_of(context, pool), pool.volumes(context.gradient("input")), upstream);
}

const Registration kAvgPool("avg_pool", forward, backward);
const Registration kAdaptiveAvgPool("adaptive_avg_pool", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::avg_pool
