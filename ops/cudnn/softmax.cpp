// softmax and log_softmax.
#include "ops/common/axes.hpp"
#include "ops/cudnn/copy.hpp"

namespace opdiff::cudnn {
namespace {

/// cuDNN normalizes over channels, so the axes before `dim` become the batch, and those after it the width.
Sizes around(const Sizes& shape, std::size_t axis) {
  return {common::size_between(shape, 0, axis), shape[axis], common::size_between(shape, axis + 1, shape.size())};
}

void plan_softmax(Plan& plan, const Library& library) {
  const Sizes shape = plan.input("input").shape;
  const std::size_t axis = arguments::wrap_axis(plan.call().integer("dim"), std::ssize(shape));
  const cudnnDataType_t type = data_type(plan.call().dtype());
  const cudnnSoftmaxAlgorithm_t algorithm = plan.call().op() == "softmax" ? CUDNN_SOFTMAX_ACCURATE : CUDNN_SOFTMAX_LOG;
  const Operand input = packed(plan, library, plan.input("input").with_rank(1));
  const Operand output = plan.output("output", shape);
  const auto lines = plain_tensor(input.reshaped(around(input.shape, axis)));
  cudnnHandle_t handle = library.handle();
  plan.call().algorithm("cudnnSoftmax");
  plan.add([=] {
    return [=, x = input.address(), y = output.address()] {
      check(cudnnSoftmaxForward(handle, algorithm, CUDNN_SOFTMAX_MODE_CHANNEL, one(type), lines.get(), x, zero(type),
                                lines.get(), y),
            "cudnnSoftmaxForward");
    };
  });

  if (!plan.begin_backward()) return;
  const Operand grad_output = packed(plan, library, plan.input("grad_output"));
  const Operand grad_input = plan.output("grad_input", shape);
  plan.add([=] {
    return [=, y = output.address(), dy = grad_output.address(), dx = grad_input.address()] {
      check(cudnnSoftmaxBackward(handle, algorithm, CUDNN_SOFTMAX_MODE_CHANNEL, one(type), lines.get(), y, lines.get(),
                                 dy, zero(type), lines.get(), dx),
            "cudnnSoftmaxBackward");
    };
  });
}

const Offer softmax("softmax", plan_softmax);
const Offer log_softmax("log_softmax", plan_softmax);

}  // namespace
}  // namespace opdiff::cudnn
