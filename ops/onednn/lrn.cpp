// local_response_norm.
#include "ops/common/lrn.hpp"

#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

/// LRN does not choose a layout itself, so give it the channel blocks that a convolution on this CPU would.
Format blocked_format(std::size_t rank) {
  constexpr Format kBlocksOf8[] = {Format::nCw8c, Format::nChw8c, Format::nCdhw8c};
  constexpr Format kBlocksOf16[] = {Format::nCw16c, Format::nChw16c, Format::nCdhw16c};
  const bool avx512 = (dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core) == dnnl_cpu_isa_avx512_core;
  return (avx512 ? kBlocksOf16 : kBlocksOf8)[rank - 3];
}

void plan_lrn(Plan& plan, const Library& library) {
  const common::Lrn lrn(plan);
  Builder builder(plan, library);
  if (builder.offer({kPlain, kChannelsLast, kBlocked})) return;
  const Sizes& shape = lrn.input.shape;
  const Desc data = builder.variant_is(kBlocked) ? builder.desc(shape, blocked_format(shape.size()))
                                                 : builder.desc(shape, builder.dense(shape));
  constexpr auto kAcross = dnnl::algorithm::lrn_across_channels;
  const auto alpha = static_cast<float>(lrn.alpha);
  const auto beta = static_cast<float>(lrn.beta);
  const auto k = static_cast<float>(lrn.k);

  const auto kind = plan.call().backward() ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference;
  const auto forward = library.forward_alike<dnnl::lrn_forward>(kind, kAcross, data, lrn.size, alpha, beta, k);
  Builder::Arguments reads{{DNNL_ARG_SRC, builder.tensor(lrn.input)}};
  Builder::Arguments writes{{DNNL_ARG_DST, builder.activation("output", shape)}};
  if (forward.workspace_desc().get_size() > 0) {
    writes[DNNL_ARG_WORKSPACE] = builder.temporary("saved for backward", forward.workspace_desc());
  }
  builder.add("output", forward, reads, writes);

  if (!plan.begin_backward()) return;
  const auto backward = library.backward_alike<dnnl::lrn_backward>(forward, kAcross, data, lrn.size, alpha, beta, k);
  reads[DNNL_ARG_DIFF_DST] = builder.tensor(plan.input("grad_output"));
  if (backward.workspace_desc().get_size() > 0) reads[DNNL_ARG_WORKSPACE] = writes.at(DNNL_ARG_WORKSPACE);
  builder.add("grad_input", backward, reads, {{DNNL_ARG_DIFF_SRC, builder.activation("grad_input", shape)}});
}

const Offer lrn("local_response_norm", plan_lrn);

}  // namespace
}  // namespace opdiff::onednn
