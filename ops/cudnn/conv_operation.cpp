#include "ops/cudnn/conv_operation.hpp"

namespace opdiff::cudnn {
namespace {

/// The three operations differ in their type, and in the names of the same six attributes.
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

Descriptor describe(const Window& window, cudnnDataType_t type) {
  const auto with_height = [](Sizes values, std::int64_t height) {
    if (values.size() == 1) values.insert(values.begin(), height);
    return values;
  };
  const Sizes padding = with_height(window.padding, 0);
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, compute_type(type))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, std::ssize(padding))
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, with_height(window.padding_after, 0))
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, with_height(window.dilation, 1))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, with_height(window.stride, 1))
      .finalize("describing the convolution");
}

}  // namespace

Descriptor conv_operation(Writes written, const Window& window, const Operand& x, const Operand& w, const Operand& y) {
  const Direction& direction = written == Writes::y ? kWritesY : written == Writes::x ? kWritesX : kWritesW;
  const cudnnDataType_t type = data_type(x.dtype);
  const auto factor = type == CUDNN_DATA_DOUBLE ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  return Descriptor(direction.type)
      .set(direction.x, graph_tensor(x, 1))
      .set(direction.w, graph_tensor(w, 2))
      .set(direction.y, graph_tensor(y, 3))
      .set(direction.convolution, describe(window, type))
      .set(direction.alpha, factor, 1, one(type))
      .set(direction.beta, factor, 1, zero(type))
      .finalize("describing the operation");
}

}  // namespace opdiff::cudnn
