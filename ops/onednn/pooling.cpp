// max_pool, avg_pool and their adaptive forms.
#include "ops/common/pooling.hpp"

#include "ops/onednn/builder.hpp"
#include "ops/onednn/nan.hpp"

namespace opdiff::onednn {
namespace {

Algorithm algorithm_of(const common::Pooling& pool) {
  if (pool.maximum) return Algorithm::pooling_max;
  return pool.counts_padding ? Algorithm::pooling_avg_include_padding : Algorithm::pooling_avg_exclude_padding;
}

bool overlaps(const common::Pooling& pool) {
  for (std::size_t axis = 0; axis < pool.kernel.size(); ++axis) {
    if ((pool.kernel[axis] - 1) * pool.dilation[axis] >= pool.stride[axis]) return true;
  }
  return false;
}

void plan_pooling(Plan& plan, const Library& library) {
  const common::Pooling pool(plan);
  Builder builder(plan, library);
  if (builder.offer_layouts(pool.input.shape)) return;
  if (pool.maximum) decline_nan(plan, pool.input);
  const Desc source = builder.data(pool.input.shape);
  const Desc result = builder.data(pool.output_shape);
  Sizes gaps = pool.dilation;  // oneDNN counts dilation from 0.
  for (std::int64_t& gap : gaps) --gap;

  const auto forward =
      library.forward<PoolingForward>(builder.propagation(), algorithm_of(pool), source, result, pool.stride,
                                      pool.kernel, gaps, pool.padding, pool.padding_after);
  Builder::Arguments saved;
  if (!forward.workspace_desc().is_zero()) {
    saved[DNNL_ARG_WORKSPACE] = builder.temporary("saved for backward", forward.workspace_desc());
  }
  Builder::Arguments writes = saved;
  writes[DNNL_ARG_DST] = builder.activation("output", pool.output_shape);
  builder.add("output", forward, {{DNNL_ARG_SRC, Builder::tensor(pool.input)}}, writes);

  if (!plan.begin_backward()) return;
  // Windows that overlap add into the gradient as it is stored.
  if (overlaps(pool)) plan.call().declare(OPDIFF_ALLOW_HALF_ACCUMULATE);
  saved[DNNL_ARG_DIFF_DST] = Builder::tensor(plan.input("grad_output"));
  builder.add("grad_input",
              library.backward<PoolingBackward>(forward, algorithm_of(pool), source, result, pool.stride, pool.kernel,
                                                gaps, pool.padding, pool.padding_after),
              saved, {{DNNL_ARG_DIFF_SRC, builder.activation("grad_input", pool.input.shape)}});
}

const Offer max_pool("max_pool", plan_pooling);
const Offer avg_pool("avg_pool", plan_pooling);
const Offer adaptive_max_pool("adaptive_max_pool", plan_pooling);
const Offer adaptive_avg_pool("adaptive_avg_pool", plan_pooling);

}  // namespace
}  // namespace opdiff::onednn
