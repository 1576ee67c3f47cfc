#include "ops/cudnn/tensors.hpp"

#include <limits>
#include <numeric>

namespace opdiff::cudnn {
namespace {

constexpr std::int64_t kLargestInt = std::numeric_limits<int>::max();
constexpr const char* kEmpty = "cuDNN has no empty tensors";
constexpr const char* kTooLarge = "cuDNN's plain calls take fewer than 2^31 elements";

Operand with_four_axes(const Operand& operand) {
  return operand.shape.size() == 3 ? operand.unsqueezed(2) : operand.with_rank(4);
}

std::vector<std::size_t> fastest_first(Layout layout, std::size_t rank) {
  std::vector<std::size_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [strides = layout(Sizes(rank, 2))](std::size_t axis) { return strides[axis]; });
  return axes;
}

bool strides_rise_as_in(Layout layout, const Operand& view) {
  return std::ranges::is_sorted(fastest_first(layout, view.shape.size()), {},
                                [&](std::size_t axis) { return view.strides[axis]; });
}

}  // namespace

Layout layout_of(const Operand& operand) {
  if (operand.shape.size() < 3) return common::contiguous;
  const Operand view = with_four_axes(operand);
  bool channels_last = view.has_layout(common::channels_last);
  if (channels_last == view.has_layout(common::contiguous)) {
    channels_last = strides_rise_as_in(common::channels_last, view) && !strides_rise_as_in(common::contiguous, view);
  }
  return channels_last ? common::channels_last : common::contiguous;
}

Operand seen_as(Operand operand, Layout layout) {
  if (operand.has_layout(layout)) operand.strides = layout(operand.shape);
  return operand;
}

bool has_gaps(const Operand& operand) {
  std::int64_t extent = 1;
  for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
    extent += (operand.shape[axis] - 1) * operand.strides[axis];
  }
  return extent > plugin::element_count(operand.shape);
}

Operand describable(const Operand& operand) {
  plugin::supported_if(!operand.empty(), kEmpty);
  Operand view = with_four_axes(operand);
  std::int64_t past = 1;
  for (const std::size_t axis : fastest_first(layout_of(view), view.shape.size())) {
    if (view.shape[axis] == 1) view.strides[axis] = past;
    plugin::supported_if(view.strides[axis] > 0, "cuDNN needs positive strides, so it takes no broadcast axis");
    past = std::max(past, view.shape[axis] * view.strides[axis]);
  }
  return view;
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

Descriptor graph_tensor(const Operand& operand, std::int64_t id) {
  const Operand view = describable(operand);
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, data_type(view.dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, view.shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, view.strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, std::int64_t{view.alignment})
      .finalize("describing a tensor");
}

}  // namespace opdiff::cudnn
