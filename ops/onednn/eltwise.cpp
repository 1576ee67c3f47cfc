// The activations and elementary functions.
#include "ops/arguments/elementwise.hpp"
#include "ops/onednn/builder.hpp"
#include "ops/onednn/nan.hpp"

namespace opdiff::onednn {
namespace {

void plan_eltwise(Plan& plan, const Library& library, Algorithm algorithm, float alpha = 0, float beta = 0) {
  const Operand input = plan.input("input");
  Builder builder(plan, library);
  if (builder.offer_layouts(input.shape)) return;
  if (algorithm != Algorithm::eltwise_sqrt) decline_nan(plan, input);
  const Desc data = builder.data(input.shape);

  const auto forward =
      library.forward_alike<dnnl::eltwise_forward>(std::tuple(builder.propagation(), algorithm), data, alpha, beta);
  builder.add("output", forward, {{DNNL_ARG_SRC, Builder::tensor(input)}},
              {{DNNL_ARG_DST, builder.activation("output", input.shape)}});

  if (!plan.begin_backward()) return;
  builder.add("grad_input", library.backward_alike<dnnl::eltwise_backward>(forward, algorithm, data, alpha, beta),
              {{DNNL_ARG_SRC, Builder::tensor(input)}, {DNNL_ARG_DIFF_DST, Builder::tensor(plan.input("grad_output"))}},
              {{DNNL_ARG_DIFF_SRC, builder.activation("grad_input", input.shape)}});
}

template <Algorithm Function>
void plan_function(Plan& plan, const Library& library) {
  plan_eltwise(plan, library, Function);
}

void plan_silu(Plan& plan, const Library& library) { plan_eltwise(plan, library, Algorithm::eltwise_swish, 1); }

void plan_elu(Plan& plan, const Library& library) {
  plan_eltwise(plan, library, Algorithm::eltwise_elu, static_cast<float>(plan.call().real("alpha")));
}

void plan_gelu(Plan& plan, const Library& library) {
  const bool by_tanh = arguments::gelu_is_by_tanh(plan.call());
  plan_eltwise(plan, library, by_tanh ? Algorithm::eltwise_gelu_tanh : Algorithm::eltwise_gelu_erf);
}

void plan_hardtanh(Plan& plan, const Library& library) {
  const auto [low, high] = arguments::hardtanh_range(plan.call());
  // The first version of clip passes the gradient at the upper end, and PyTorch does not.
  plan_eltwise(plan, library, Algorithm::eltwise_clip_v2, static_cast<float>(low), static_cast<float>(high));
}

void plan_softplus(Plan& plan, const Library& library) {
  const double beta = arguments::softplus_beta(plan.call());
  // From 17 on, exp(-threshold) is below f32's rounding, so a threshold changes neither a value nor a slope.
  plugin::supported_if(plan.call().real("threshold") >= 17, "oneDNN's soft_relu has no threshold");
  plugin::supported_if(beta == 1 || DNNL_VERSION_MAJOR >= 3, "oneDNN 2's soft_relu has no beta");
  // Its formula is log(1 + exp(x)), whose error does not shrink with the result as log1p's does.
  plan.call().declare(OPDIFF_ALLOW_FAST_MATH);
  plan_eltwise(plan, library, Algorithm::eltwise_soft_relu, static_cast<float>(beta));
}

const Offer relu("relu", plan_function<Algorithm::eltwise_relu>);
const Offer sigmoid("sigmoid", plan_function<Algorithm::eltwise_logistic>);
const Offer tanh("tanh", plan_function<Algorithm::eltwise_tanh>);
const Offer exp("exp", plan_function<Algorithm::eltwise_exp>);
const Offer log("log", plan_function<Algorithm::eltwise_log>);
const Offer sqrt("sqrt", plan_function<Algorithm::eltwise_sqrt>);
const Offer silu("silu", plan_silu);
const Offer elu("elu", plan_elu);
const Offer gelu("gelu", plan_gelu);
const Offer hardtanh("hardtanh", plan_hardtanh);
const Offer softplus("softplus", plan_softplus);

}  // namespace
}  // namespace opdiff::onednn
