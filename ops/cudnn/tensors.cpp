#include "ops/cudnn/tensors.hpp"

#include <limits>

namespace opdiff::cudnn {
namespace {

constexpr std::int64_t kLargestInt = std::numeric_limits<int>::max();
constexpr const char* kEmpty = "cuDNN has no empty tensors";
constexpr const char* kTooLarge = "cuDNN's plain calls take fewer than 2^31 elements";

Operand describable(const Operand& operand) {
  plugin::supported_if(!operand.empty(), kEmpty);
  Operand view = operand.shape.size() == 3 ? operand.unsqueezed(2) : operand.with_rank(4);
  // cuDNN recognizes a layout by its strides, even on the axes of size 1, where ours may be anything.
  for (const auto layout : {common::contiguous, common::channels_last}) {
    if (view.has_layout(layout)) {
      view.strides = layout(view.shape);
      return view;
    }
  }
  for (std::size_t axis = view.shape.size(); axis-- > 0;) {
    if (view.shape[axis] == 1) {
      view.strides[axis] = axis + 1 < view.shape.size() ? view.shape[axis + 1] * view.strides[axis + 1] : 1;
    }
    plugin::supported_if(view.strides[axis] > 0, "cuDNN needs positive strides, so it takes no broadcast axis");
  }
  return view;
}

}  // namespace

Sizes strides_like(const Sizes& shape, const Operand& like) {
  const bool channels_last =
      like.shape.size() >= 3 && like.has_layout(common::channels_last) && !like.has_layout(common::contiguous);
  return channels_last ? common::channels_last(shape) : common::contiguous(shape);
}

Operand output_like(const Plan& plan, const std::string& name, const Sizes& shape, const Operand& like) {
  return plan.output(name, shape, strides_like(shape, like));
}

Operand per_channel(Operand vector, std::size_t rank) {
  while (vector.shape.size() + 1 < rank) vector = vector.unsqueezed(1);
  return vector.unsqueezed(0);
}

std::vector<int> plain_sizes(const Sizes& shape) {
  plugin::supported_if(std::ranges::min(shape) > 0, kEmpty);
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    plugin::supported_if(size <= kLargestInt / count, kTooLarge);
    count *= size;
  }
  return {shape.begin(), shape.end()};
}

std::shared_ptr<cudnnTensorStruct> plain_tensor(const Operand& operand) {
  const Operand view = describable(operand);
  const std::vector<int> shape = plain_sizes(view.shape);
  plugin::supported_if(std::ranges::max(view.strides) <= kLargestInt, kTooLarge);
  const std::vector<int> strides(view.strides.begin(), view.strides.end());
  auto tensor = created(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  check(cudnnSetTensorNdDescriptor(tensor.get(), data_type(operand.dtype), static_cast<int>(shape.size()), shape.data(),
                                   strides.data()),
        "cudnnSetTensorNdDescriptor");
  return tensor;
}

Descriptor graph_tensor(const Operand& operand, cudnnDataType_t type, std::int64_t id) {
  const Operand view = describable(operand);
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, view.shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, view.strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, std::int64_t{view.alignment})
      .finalize("describing a tensor");
}

}  // namespace opdiff::cudnn
