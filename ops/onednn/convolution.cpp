// conv and conv_transpose, which oneDNN calls deconvolution.
#include "ops/common/convolution.hpp"

#include "ops/onednn/filters.hpp"

namespace opdiff::onednn {
namespace {

using common::Convolution;

struct Direct {
  using Forward = dnnl::convolution_forward;
  using Data = dnnl::convolution_backward_data;
  using Weights = dnnl::convolution_backward_weights;
  static constexpr auto kAlgorithm = dnnl::algorithm::convolution_direct;
};

struct Transposed {
  using Forward = dnnl::deconvolution_forward;
  using Data = dnnl::deconvolution_backward_data;
  using Weights = dnnl::deconvolution_backward_weights;
  static constexpr auto kAlgorithm = dnnl::algorithm::deconvolution_direct;
};

/// The arguments that the three primitives share, as oneDNN wants them.
struct Problem {
  Problem(const Convolution& conv, const Builder& builder)
      : gaps(conv.window.dilation), padding_after(conv.window.padding) {
    const auto activation = [&](const Sizes& shape) {
      return builder.variant_is(kBlocked) ? builder.desc(shape, Format::any)
                                          : builder.desc(shape, builder.dense(shape));
    };
    source = activation(conv.input.shape);
    result = activation(conv.output_shape);
    const Sizes shape = as_filters(conv.weight, conv).shape;
    filters =
        builder.variant_is(kPlain) ? builder.desc(shape, common::contiguous(shape)) : builder.desc(shape, Format::any);
    if (conv.bias) bias = builder.desc(conv.bias->shape, Format::x);

    for (std::size_t axis = 0; axis < gaps.size(); ++axis) {
      --gaps[axis];
      padding_after[axis] -= conv.output_padding[axis];
      plugin::supported_if(padding_after[axis] + conv.window.stride[axis] > 0,
                           "oneDNN needs output_padding below padding + stride");
    }
  }

  Desc source, filters, bias, result;
  Sizes gaps;  ///< oneDNN counts dilation from 0.
  Sizes padding_after;
};

template <class Kind>
void plan_convolution(Plan& plan, const Library& library) {
  const Convolution conv(plan);
  Builder builder(plan, library);
  if (builder.offer({kPlain, kChannelsLast, kBlocked})) return;
  const common::Call& call = plan.call();
  const Problem problem(conv, builder);
  const Tensor input = Builder::tensor(conv.input);
  const Tensor weight = Builder::tensor(as_filters(conv.weight, conv));

  const auto forward = library.forward<typename Kind::Forward>(
      builder.propagation(), Kind::kAlgorithm, problem.source, problem.filters, problem.bias, problem.result,
      conv.window.stride, problem.gaps, conv.window.padding, problem.padding_after);
  Builder::Arguments reads{{DNNL_ARG_SRC, input}, {DNNL_ARG_WEIGHTS, weight}};
  if (conv.bias) reads[DNNL_ARG_BIAS] = Builder::tensor(*conv.bias);
  builder.add("output", forward, reads, {{DNNL_ARG_DST, builder.activation("output", conv.output_shape)}});

  if (!plan.begin_backward()) return;
  const Tensor grad_output = Builder::tensor(plan.input("grad_output"));
  if (call.wants_grad("input")) {
    builder.add("grad_input",
                library.backward<typename Kind::Data>(forward, Kind::kAlgorithm, problem.source, problem.filters,
                                                      problem.result, conv.window.stride, problem.gaps,
                                                      conv.window.padding, problem.padding_after),
                {{DNNL_ARG_DIFF_DST, grad_output}, {DNNL_ARG_WEIGHTS, weight}},
                {{DNNL_ARG_DIFF_SRC, builder.activation("grad_input", conv.input.shape)}});
  }
  if (call.wants_grad("weight") || call.wants_grad("bias")) {
    // The bias's gradient comes only with the weight's.
    const Operand grad_weight = plan.gradient("weight");
    Builder::Arguments writes{{DNNL_ARG_DIFF_WEIGHTS, Builder::tensor(as_filters(grad_weight, conv))}};
    if (call.wants_grad("bias")) {
      writes[DNNL_ARG_DIFF_BIAS] = Builder::tensor(plan.output("grad_bias", {conv.output_shape[1]}));
    }
    builder.add("grad_weight",
                library.backward<typename Kind::Weights>(forward, Kind::kAlgorithm, problem.source, problem.filters,
                                                         call.wants_grad("bias") ? problem.bias : Desc(),
                                                         problem.result, conv.window.stride, problem.gaps,
                                                         conv.window.padding, problem.padding_after),
                {{DNNL_ARG_DIFF_DST, grad_output}, {DNNL_ARG_SRC, input}}, writes);
  }
}

const Offer conv("conv", plan_convolution<Direct>);
const Offer conv_transpose("conv_transpose", plan_convolution<Transposed>);

}  // namespace
}  // namespace opdiff::onednn
