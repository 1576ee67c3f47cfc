#include "ops/cudnn/copy.hpp"

#include <cuda_runtime_api.h>

#include <cstring>

namespace opdiff::cudnn {

void add_copy(Plan& plan, const Library& library, const Operand& from, const Operand& to) {
  const cudnnDataType_t type = data_type(to.dtype);
  plan.add([=, handle = library.handle(), x_desc = plain_tensor(from), y_desc = plain_tensor(to)] {
    return [=, x = from.address(), y = to.address()] {
      check(cudnnTransformTensor(handle, one(type), x_desc.get(), x, zero(type), y_desc.get(), y),
            "cudnnTransformTensor");
    };
  });
}

Operand constant_tensor(Plan& plan, const std::string& purpose, const Sizes& shape, DLDataType dtype,
                        std::uint32_t bits) {
  Operand tensor = plan.temporary(purpose, shape, dtype);
  plan.add([=, stream = static_cast<cudaStream_t>(plan.call().stream())] {
    const std::size_t width = dtype.bits / 8;
    std::vector<char> bytes(plugin::element_count(shape) * width);
    for (std::size_t at = 0; at < bytes.size(); at += width) std::memcpy(&bytes[at], &bits, width);
    cudaError_t status = cudaMemcpyAsync(tensor.address(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream);
    if (status == cudaSuccess) status = cudaStreamSynchronize(stream);
    if (status != cudaSuccess) throw std::runtime_error("writing " + purpose + ": " + cudaGetErrorString(status));
    return [] {};
  });
  return tensor;
}

Operand conformed(Plan& plan, const Library& library, const Operand& operand, const Sizes& strides, DLDataType dtype) {
  const bool fits = plugin::same(operand.dtype, dtype) && common::same_layout(operand.shape, operand.strides, strides);
  Operand copy = fits ? operand : plan.temporary("copy of " + operand.name, operand.shape, dtype);
  copy.strides = strides;
  if (fits) return copy;
  plan.call().algorithm("cudnnTransformTensor of " + operand.name);
  add_copy(plan, library, operand, copy);
  return copy;
}

}  // namespace opdiff::cudnn
