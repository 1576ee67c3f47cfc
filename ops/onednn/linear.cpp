// linear, which oneDNN calls an inner product.
#include "ops/arguments/layers.hpp"
#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

using plugin::supported_if;

/// The checked arguments, with the input's leading axes as one.
struct Linear {
  explicit Linear(const Plan& plan)
      : input(plan.input("input")),
        weight(plan.input("weight").with_rank(2)),
        output_shape(arguments::linear_shape(plan.call())),
        source{plugin::element_count(arguments::sizes_between(input.shape, 0, -1)), input.shape.back()},
        result{source[0], weight.shape[0]} {
    if (plan.call().has_input("bias")) {
      const Sizes bias = plan.input("bias").shape;
      supported_if(plugin::element_count(bias) == result[1], "oneDNN's inner product does not broadcast its bias");
    }
    const bool sums_nothing = plan.call().backward() ? input.empty() || weight.empty() : source[1] == 0;
    supported_if(!sums_nothing, "oneDNN does not define a product that sums over an empty axis");
  }

  Operand input, weight;
  Sizes output_shape, source, result;
};

void plan_linear(Plan& plan, const Library& library) {
  const Linear linear(plan);
  Builder builder(plan, library);
  if (builder.offer({kPlain, kBlocked})) return;
  const common::Call& call = plan.call();
  const auto matrix = [&](const Sizes& shape) {
    return builder.desc(shape, builder.variant_is(kBlocked) ? Format::any : Format::ab);
  };
  const Desc source = matrix(linear.source);
  const Desc weights = matrix(linear.weight.shape);
  const Desc result = matrix(linear.result);
  const Sizes features{linear.result[1]};
  const Desc bias = call.has_input("bias") ? builder.desc(features, Format::x) : Desc();
  const Tensor input = builder.reshaped(linear.input, linear.source);
  const Tensor weight = Builder::tensor(linear.weight);

  const auto forward =
      library.forward<dnnl::inner_product_forward>(builder.propagation(), source, weights, bias, result);
  Builder::Arguments reads{{DNNL_ARG_SRC, input}, {DNNL_ARG_WEIGHTS, weight}};
  if (call.has_input("bias")) reads[DNNL_ARG_BIAS] = Builder::tensor(plan.input("bias"));
  builder.add("output", forward, reads,
              {{DNNL_ARG_DST, Builder::tensor(plan.output("output", linear.output_shape).reshaped(linear.result))}});

  if (!plan.begin_backward()) return;
  const Tensor grad_output = builder.reshaped(plan.input("grad_output"), linear.result);
  if (call.wants_grad("input")) {
    builder.add("grad_input", library.backward<dnnl::inner_product_backward_data>(forward, source, weights, result),
                {{DNNL_ARG_DIFF_DST, grad_output}, {DNNL_ARG_WEIGHTS, weight}},
                {{DNNL_ARG_DIFF_SRC, Builder::tensor(plan.gradient("input").reshaped(linear.source))}});
  }
  if (call.wants_grad("weight") || call.wants_grad("bias")) {
    Builder::Arguments writes{{DNNL_ARG_DIFF_WEIGHTS, Builder::tensor(plan.gradient("weight").with_rank(2))}};
    if (call.has_input("bias")) writes[DNNL_ARG_DIFF_BIAS] = Builder::tensor(plan.gradient("bias"));
    builder.add("grad_weight",
                library.backward<dnnl::inner_product_backward_weights>(forward, source, weights, bias, result),
                {{DNNL_ARG_DIFF_DST, grad_output}, {DNNL_ARG_SRC, input}}, writes);
  }
}

const Offer linear("linear", plan_linear);

}  // namespace
}  // namespace opdiff::onednn
