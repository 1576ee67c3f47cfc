// relu, sigmoid, tanh, elu, silu and hardtanh.
#include "ops/arguments/elementwise.hpp"
#include "ops/cudnn/copy.hpp"

namespace opdiff::cudnn {
namespace {

void plan_activation(Plan& plan, const Library& library, cudnnActivationMode_t mode, double coefficient = 0) {
  const cudnnDataType_t type = data_type(plan.call().dtype());
  const auto activation = created(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);
  check(cudnnSetActivationDescriptor(activation.get(), mode, CUDNN_PROPAGATE_NAN, coefficient),
        "cudnnSetActivationDescriptor");
  if (mode == CUDNN_ACTIVATION_SWISH) {
    check(cudnnSetActivationDescriptorSwishBeta(activation.get(), 1), "cudnnSetActivationDescriptorSwishBeta");
  }
  // All four tensors get the same dense layout, so one flat descriptor serves for any rank.
  const Operand input = conformed(plan, library, plan.input("input"), plan.input("input"));
  const Operand output = output_like(plan, "output", input.shape, input);
  const auto flat = plain_tensor(input.reshaped({plugin::element_count(input.shape)}));
  cudnnHandle_t handle = library.handle();
  plan.call().algorithm("cudnnActivation");
  plan.add([=] {
    return [=, x = input.address(), y = output.address()] {
      check(cudnnActivationForward(handle, activation.get(), one(type), flat.get(), x, zero(type), flat.get(), y),
            "cudnnActivationForward");
    };
  });

  if (!plan.begin_backward()) return;
  const Operand grad_output = conformed(plan, library, plan.input("grad_output"), input);
  const Operand grad_input = output_like(plan, "grad_input", input.shape, input);
  plan.add([=] {
    return [=, x = input.address(), y = output.address(), dy = grad_output.address(), dx = grad_input.address()] {
      check(cudnnActivationBackward(handle, activation.get(), one(type), flat.get(), y, flat.get(), dy, flat.get(), x,
                                    zero(type), flat.get(), dx),
            "cudnnActivationBackward");
    };
  });
}

template <cudnnActivationMode_t Mode>
void plan_function(Plan& plan, const Library& library) {
  plan_activation(plan, library, Mode);
}

void plan_elu(Plan& plan, const Library& library) {
  plan_activation(plan, library, CUDNN_ACTIVATION_ELU, plan.call().real("alpha"));
}

void plan_hardtanh(Plan& plan, const Library& library) {
  const auto [low, high] = arguments::hardtanh_range(plan.call());
  plugin::supported_if(low == 0, "cuDNN's clipped ReLU starts at 0");
  plan_activation(plan, library, CUDNN_ACTIVATION_CLIPPED_RELU, high);
}

const Offer relu("relu", plan_function<CUDNN_ACTIVATION_RELU>);
const Offer sigmoid("sigmoid", plan_function<CUDNN_ACTIVATION_SIGMOID>);
const Offer tanh("tanh", plan_function<CUDNN_ACTIVATION_TANH>);
const Offer silu("silu", plan_function<CUDNN_ACTIVATION_SWISH>);
const Offer elu("elu", plan_elu);
const Offer hardtanh("hardtanh", plan_hardtanh);

}  // namespace
}  // namespace opdiff::cudnn
