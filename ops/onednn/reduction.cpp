// sum, mean and amax.
#include "ops/common/axes.hpp"
#include "ops/onednn/builder.hpp"
#include "ops/onednn/nan.hpp"

namespace opdiff::onednn {
namespace {

template <Algorithm Function>
void plan_reduction(Plan& plan, const Library& library) {
  const common::Reduction reduction(plan);
  const Operand& input = reduction.input;
  plugin::supported_if(!input.empty() || reduction.output.empty(), "oneDNN does not define a sum over an empty axis");
  plugin::supported_if(input.shape != reduction.output.shape, "oneDNN's reduction must make some axis smaller");
  Builder builder(plan, library);
  if (Function == Algorithm::reduction_max) decline_nan(plan, input);
  const Tensor output = Builder::tensor(reduction.output);
  builder.add("output", library.forward<dnnl::reduction>(Function, builder.data(input.shape), output.desc, 0.F, 0.F),
              {{DNNL_ARG_SRC, Builder::tensor(input)}}, {{DNNL_ARG_DST, output}});
}

const Offer sum("sum", plan_reduction<Algorithm::reduction_sum>);
const Offer mean("mean", plan_reduction<Algorithm::reduction_mean>);
const Offer amax("amax", plan_reduction<Algorithm::reduction_max>);

}  // namespace
}  // namespace opdiff::onednn
