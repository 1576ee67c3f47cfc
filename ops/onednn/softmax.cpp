// softmax and log_softmax.
#include "ops/common/axes.hpp"
#include "ops/onednn/builder.hpp"
#include "ops/onednn/nan.hpp"

namespace opdiff::onednn {
namespace {

void plan_softmax(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const auto axis = static_cast<int>(arguments::wrap_axis(plan.call().integer("dim"), std::ssize(input.shape)));
  const Algorithm algorithm = plan.call().op() == "softmax" ? Algorithm::softmax_accurate : Algorithm::softmax_log;
  Builder builder(plan, library);
  if (builder.offer_layouts(input.shape)) return;
  decline_nan(plan, input);
  // Before 3.5, the output holds each exponential, or each difference from the maximum, until the sum is known.
  if (DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR < 305) plan.call().declare(OPDIFF_ALLOW_HALF_INTERMEDIATES);
  const Desc data = builder.data(input.shape);
  const Tensor output = builder.activation("output", input.shape);

  const auto forward = library.forward<SoftmaxForward>(builder.propagation(), algorithm, data, data, axis);
  builder.add("output", forward, {{DNNL_ARG_SRC, Builder::tensor(input)}}, {{DNNL_ARG_DST, output}});

  if (!plan.begin_backward()) return;
  builder.add("grad_input", library.backward<SoftmaxBackward>(forward, algorithm, data, data, data, axis),
              {{DNNL_ARG_DST, output}, {DNNL_ARG_DIFF_DST, Builder::tensor(plan.input("grad_output"))}},
              {{DNNL_ARG_DIFF_SRC, builder.activation("grad_input", input.shape)}});
}

const Offer softmax("softmax", plan_softmax);
const Offer log_softmax("log_softmax", plan_softmax);

}  // namespace
}  // namespace opdiff::onednn
