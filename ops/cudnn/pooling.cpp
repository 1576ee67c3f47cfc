// max_pool, avg_pool and their adaptive forms.
#include "ops/common/pooling.hpp"

#include "ops/cudnn/copy.hpp"

namespace opdiff::cudnn {
namespace {

cudnnPoolingMode_t mode_of(const common::Pooling& pool) {
  if (pool.maximum) return CUDNN_POOLING_MAX_DETERMINISTIC;
  return pool.counts_padding ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                             : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
}

std::vector<int> with_height(const Sizes& values, int height) {
  std::vector<int> sizes(values.begin(), values.end());
  if (sizes.size() == 1) sizes.insert(sizes.begin(), height);
  return sizes;
}

std::shared_ptr<cudnnPoolingStruct> window_of(const common::Pooling& pool) {
  plugin::supported_if(std::ranges::max(pool.dilation) == 1, "cuDNN's pooling has no dilation");
  plugin::supported_if(pool.padding_after == pool.padding, "cuDNN's pooling has no ceil_mode");
  const std::vector<int> kernel = with_height(pool.kernel, 1);
  auto window = created(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
  check(cudnnSetPoolingNdDescriptor(window.get(), mode_of(pool), CUDNN_PROPAGATE_NAN, static_cast<int>(kernel.size()),
                                    kernel.data(), with_height(pool.padding, 0).data(),
                                    with_height(pool.stride, 1).data()),
        "cudnnSetPoolingNdDescriptor");
  return window;
}

/// By cuDNN's own formula, since that is the shape that it writes.
Sizes output_shape(cudnnPoolingDescriptor_t window, cudnnTensorDescriptor_t input, std::size_t rank) {
  std::vector<int> sizes(std::max<std::size_t>(rank, 4));
  check(cudnnGetPoolingNdForwardOutputDim(window, input, static_cast<int>(sizes.size()), sizes.data()),
        "cudnnGetPoolingNdForwardOutputDim");
  if (rank == 3) sizes.erase(sizes.begin() + 2);
  return {sizes.begin(), sizes.end()};
}

void plan_pooling(Plan& plan, const Library& library) {
  const common::Pooling pool(plan);
  const cudnnDataType_t type = data_type(plan.call().dtype());
  const auto window = window_of(pool);
  // A tensor and its gradient must have the same strides.
  const Operand input = conformed(plan, library, pool.input, pool.input);
  const auto x_desc = plain_tensor(input);
  const Operand output =
      output_like(plan, "output", output_shape(window.get(), x_desc.get(), input.shape.size()), input);
  const auto y_desc = plain_tensor(output);
  cudnnHandle_t handle = library.handle();
  plan.call().algorithm("cudnnPooling");
  plan.add([=] {
    return [=, x = input.address(), y = output.address()] {
      check(cudnnPoolingForward(handle, window.get(), one(type), x_desc.get(), x, zero(type), y_desc.get(), y),
            "cudnnPoolingForward");
    };
  });

  if (!plan.begin_backward()) return;
  const Operand grad_output = conformed(plan, library, plan.input("grad_output"), input);
  const Operand grad_input = output_like(plan, "grad_input", input.shape, input);
  plan.add([=] {
    return [=, x = input.address(), y = output.address(), dy = grad_output.address(), dx = grad_input.address()] {
      check(cudnnPoolingBackward(handle, window.get(), one(type), y_desc.get(), y, y_desc.get(), dy, x_desc.get(), x,
                                 zero(type), x_desc.get(), dx),
            "cudnnPoolingBackward");
    };
  });
}

const Offer max_pool("max_pool", plan_pooling);
const Offer avg_pool("avg_pool", plan_pooling);
const Offer adaptive_max_pool("adaptive_max_pool", plan_pooling);
const Offer adaptive_avg_pool("adaptive_avg_pool", plan_pooling);

}  // namespace
}  // namespace opdiff::cudnn
