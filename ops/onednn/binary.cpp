// add, sub, mul, div and maximum.
#include "ops/common/axes.hpp"
#include "ops/onednn/nan.hpp"
#include "ops/onednn/scaled.hpp"

namespace opdiff::onednn {
namespace {

void plan_binary(Plan& plan, const Library& library, Algorithm algorithm) {
  const common::Binary binary(plan);
  plugin::supported_if(!plan.call().has_attr("rounding_mode"), "oneDNN's division does not round to a whole number");
  Builder builder(plan, library);
  if (algorithm == Algorithm::binary_max) {
    decline_nan(plan, binary.input);
    decline_nan(plan, binary.other);
  }
  const bool scales = binary.alpha != 1;
  Tensor other = Builder::tensor(binary.other);
  if (scales) other = scaled(builder, library, other, binary.other.shape, binary.alpha);
  const Tensor output = Builder::tensor(binary.output);
  builder.add("output",
              library.forward<dnnl::binary>(algorithm, builder.data(binary.input.shape),
                                            scales ? other.desc : builder.data(binary.other.shape), output.desc),
              {{DNNL_ARG_SRC_0, Builder::tensor(binary.input)}, {DNNL_ARG_SRC_1, other}}, {{DNNL_ARG_DST, output}});
}

template <Algorithm Function>
void plan_binary_by(Plan& plan, const Library& library) {
  plan_binary(plan, library, Function);
}

const Offer add("add", plan_binary_by<Algorithm::binary_add>);
const Offer sub("sub", plan_binary_by<Algorithm::binary_sub>);
const Offer mul("mul", plan_binary_by<Algorithm::binary_mul>);
const Offer div("div", plan_binary_by<Algorithm::binary_div>);
const Offer maximum("maximum", plan_binary_by<Algorithm::binary_max>);

}  // namespace
}  // namespace opdiff::onednn
