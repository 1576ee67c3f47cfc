// conv and conv_transpose through the graph API. Their bias goes through the plain calls: the graph API has no engine
// for an addition or a sum on its own that covers every dtype and layout.
#include "ops/common/convolution.hpp"

#include "ops/cudnn/graph.hpp"
#include "ops/cudnn/tensors.hpp"

namespace opdiff::cudnn {
namespace {

using common::Convolution;

/// The three operations differ in which of x, w and y they write, and in the names of the same six attributes.
struct Direction {
  cudnnBackendDescriptorType_t type;
  Descriptor::Name x, w, y, convolution, alpha, beta;
};

constexpr Direction kWritesY{CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
constexpr Direction kWritesX{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
constexpr Direction kWritesW{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};

/// cuDNN infers the groups from the channels of x and w, and a transpose's output_padding from the size of x.
Descriptor window(const Convolution& conv, cudnnDataType_t type) {
  const auto with_height = [](Sizes values, std::int64_t height) {
    if (values.size() == 1) values.insert(values.begin(), height);
    return values;
  };
  for (std::size_t axis = 0; axis < conv.stride.size(); ++axis) {
    plugin::supported_if(conv.output_padding[axis] < conv.stride[axis], "cuDNN needs output_padding below the stride");
  }
  const Sizes padding = with_height(conv.padding, 0);
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, compute_type(type))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, std::ssize(padding))
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, padding)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, with_height(conv.dilation, 1))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, with_height(conv.stride, 1))
      .finalize("describing the convolution");
}

/// A transposed convolution is the data gradient of the convolution from its output to its input, so x and y swap.
Operation operation(const std::string& result, const Direction& direction, const Convolution& conv,
                    cudnnDataType_t type, const Operand& input, const Operand& weight, const Operand& output) {
  const Operand& x = conv.transposed ? output : input;
  const Operand& y = conv.transposed ? input : output;
  const auto factor = type == CUDNN_DATA_DOUBLE ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  return {result,
          Descriptor(direction.type)
              .set(direction.x, graph_tensor(x, type, 1))
              .set(direction.w, graph_tensor(weight, type, 2))
              .set(direction.y, graph_tensor(y, type, 3))
              .set(direction.convolution, window(conv, type))
              .set(direction.alpha, factor, 1, one(type))
              .set(direction.beta, factor, 1, zero(type))
              .finalize("describing the operation"),
          {x, weight, y}};
}

using BiasCall = cudnnStatus_t (*)(cudnnHandle_t, const void*, cudnnTensorDescriptor_t, const void*, const void*,
                                   cudnnTensorDescriptor_t, void*);

/// to = function(from) + beta * to
void add_bias_step(Plan& plan, const Library& library, const char* name, BiasCall function, const Operand& from,
                   const void* beta, const Operand& to) {
  const cudnnDataType_t type = data_type(plan.call().dtype());
  plan.add([=, handle = library.handle(), from_desc = plain_tensor(from), to_desc = plain_tensor(to)] {
    return [=, source = from.address(), target = to.address()] {
      check(function(handle, one(type), from_desc.get(), source, beta, to_desc.get(), target), name);
    };
  });
}

void plan_backward(Plan& plan, const Library& library, const Convolution& conv, cudnnDataType_t type) {
  const Operand grad_output = plan.input("grad_output");
  if (plan.call().wants_grad("input")) {
    const Operand grad = output_like(plan, "grad_input", conv.input.shape, conv.input);
    add_operation(
        plan, library,
        operation(grad.name, conv.transposed ? kWritesY : kWritesX, conv, type, grad, conv.weight, grad_output));
  }
  if (plan.call().wants_grad("weight")) {
    const Operand grad = output_like(plan, "grad_weight", conv.weight.shape, conv.weight);
    add_operation(plan, library, operation(grad.name, kWritesW, conv, type, conv.input, grad, grad_output));
  }
  if (plan.call().wants_grad("bias")) {
    plugin::supported_if(type != CUDNN_DATA_BFLOAT16, "cuDNN has no bias gradient in bf16");
    const Operand grad = per_channel(plan.output("grad_bias", {conv.output_shape[1]}), conv.output_shape.size());
    add_bias_step(plan, library, "cudnnConvolutionBackwardBias", cudnnConvolutionBackwardBias, grad_output, zero(type),
                  grad);
  }
}

void plan_convolution(Plan& plan, const Library& library) {
  const Convolution conv(plan);
  const cudnnDataType_t type = data_type(plan.call().dtype());
  const Operand output = output_like(plan, "output", conv.output_shape, conv.input);
  add_operation(
      plan, library,
      operation(output.name, conv.transposed ? kWritesX : kWritesY, conv, type, conv.input, conv.weight, output));
  if (conv.bias) {
    // The sum is already rounded to the output's type when the bias is added.
    if (is_16_bit(type)) plan.call().declare(OPDIFF_ALLOW_HALF_INTERMEDIATES);
    add_bias_step(plan, library, "cudnnAddTensor", cudnnAddTensor, per_channel(*conv.bias, output.shape.size()),
                  one(type), output);
  }
  if (plan.begin_backward()) plan_backward(plan, library, conv, type);
}

const Offer conv("conv", plan_convolution);
const Offer conv_transpose("conv_transpose", plan_convolution);

}  // namespace
}  // namespace opdiff::cudnn
