// local_response_norm.
#include "ops/common/lrn.hpp"

#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

void plan_lrn(Plan& plan, const Library& library) {
  const common::Lrn lrn(plan);
  Builder builder(plan, library);
  if (builder.offer({kPlain, kChannelsLast, kBlocked})) return;
  const Sizes& shape = lrn.input.shape;
  const Desc data = builder.data(shape);
  constexpr auto kAcross = dnnl::algorithm::lrn_across_channels;
  const auto alpha = static_cast<float>(lrn.alpha);
  const auto beta = static_cast<float>(lrn.beta);
  const auto k = static_cast<float>(lrn.k);

  const auto forward = library.forward_alike<dnnl::lrn_forward>(std::tuple(builder.propagation(), kAcross), data,
                                                                lrn.size, alpha, beta, k);
  Builder::Arguments reads{{DNNL_ARG_SRC, Builder::tensor(lrn.input)}};
  Builder::Arguments writes{{DNNL_ARG_DST, builder.activation("output", shape)}};
  if (forward.workspace_desc().get_size() > 0) {
    writes[DNNL_ARG_WORKSPACE] = builder.temporary("saved for backward", forward.workspace_desc());
    plan.call().declare(OPDIFF_ALLOW_HALF_INTERMEDIATES);  // What is saved there has the tensors' own dtype.
  }
  builder.add("output", forward, reads, writes);

  if (!plan.begin_backward()) return;
  const auto backward = library.backward_alike<dnnl::lrn_backward>(forward, kAcross, data, lrn.size, alpha, beta, k);
  reads[DNNL_ARG_DIFF_DST] = Builder::tensor(plan.input("grad_output"));
  if (backward.workspace_desc().get_size() > 0) reads[DNNL_ARG_WORKSPACE] = writes.at(DNNL_ARG_WORKSPACE);
  builder.add("grad_input", backward, reads, {{DNNL_ARG_DIFF_SRC, builder.activation("grad_input", shape)}});
}

const Offer lrn("local_response_norm", plan_lrn);

}  // namespace
}  // namespace opdiff::onednn
