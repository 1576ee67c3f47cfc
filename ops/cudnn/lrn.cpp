// local_response_norm, which has no graph operation.
#include "ops/common/lrn.hpp"

#include "ops/cudnn/tensors.hpp"

namespace opdiff::cudnn {
namespace {

using plugin::supported_if;

void plan_lrn(Plan& plan, const Library& library) {
  const common::Lrn lrn(plan);
  const cudnnDataType_t type = data_type(plan.call().dtype());
  supported_if(type != CUDNN_DATA_BFLOAT16, "cuDNN's LRN has no bf16");
  supported_if(lrn.size <= CUDNN_LRN_MAX_N, "cuDNN's LRN takes a size of at most 16");
  supported_if(lrn.k >= CUDNN_LRN_MIN_K && lrn.beta >= CUDNN_LRN_MIN_BETA,
               "cuDNN's LRN needs k >= 1e-5 and beta >= 0.01");
  check_batch(lrn.input.shape[0]);
  const auto tensor = [&](const Operand& operand) {
    supported_if(operand.shape.size() < 5 || operand.has_layout(common::contiguous),
                 "with 5 axes, cuDNN's LRN takes only contiguous tensors");
    return plain_tensor(operand.shape.size() < 5 ? operand : seen_as(operand, common::contiguous));
  };

  // Like PyTorch, cuDNN divides alpha by the size.
  const auto norm = created(cudnnCreateLRNDescriptor, cudnnDestroyLRNDescriptor);
  check(cudnnSetLRNDescriptor(norm.get(), static_cast<unsigned>(lrn.size), lrn.alpha, lrn.beta, lrn.k),
        "cudnnSetLRNDescriptor");
  const Operand output = output_like(plan, "output", lrn.input.shape, lrn.input);
  const auto x_desc = tensor(lrn.input);
  const auto y_desc = tensor(output);
  cudnnHandle_t handle = library.handle();
  plan.call().algorithm("cudnnLRNCrossChannel");
  plan.add([=] {
    return [=, x = lrn.input.address(), y = output.address()] {
      check(cudnnLRNCrossChannelForward(handle, norm.get(), CUDNN_LRN_CROSS_CHANNEL_DIM1, one(type), x_desc.get(), x,
                                        zero(type), y_desc.get(), y),
            "cudnnLRNCrossChannelForward");
    };
  });

  if (!plan.begin_backward()) return;
  const Operand grad_output = plan.input("grad_output");
  const Operand grad_input = output_like(plan, "grad_input", lrn.input.shape, lrn.input);
  plan.add([=, dy_desc = tensor(grad_output), dx_desc = tensor(grad_input)] {
    return [=, x = lrn.input.address(), y = output.address(), dy = grad_output.address(), dx = grad_input.address()] {
      check(cudnnLRNCrossChannelBackward(handle, norm.get(), CUDNN_LRN_CROSS_CHANNEL_DIM1, one(type), y_desc.get(), y,
                                         dy_desc.get(), dy, x_desc.get(), x, zero(type), dx_desc.get(), dx),
            "cudnnLRNCrossChannelBackward");
    };
  });
}

const Offer lrn("local_response_norm", plan_lrn);

}  // namespace
}  // namespace opdiff::cudnn
