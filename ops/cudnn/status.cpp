#include "ops/cudnn/status.hpp"

#include <array>

namespace opdiff::cudnn {

void check(cudnnStatus_t status, const char* what) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 300> reason{};
  cudnnGetLastErrorString(reason.data(), reason.size() - 1);
  std::string message = std::string(what) + ": " + cudnnGetErrorString(status);
  if (reason[0] != '\0') message += std::string(": ") + reason.data();
  std::ranges::replace(message, '\n', ' ');
  if (status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE ||
      status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER ||
      status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART) {
    throw BrokenInstallation(message);
  }
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) throw plugin::Unsupported(message);
  throw std::runtime_error(message);
}

cudnnDataType_t data_type(DLDataType dtype) {
  if (plugin::same(dtype, plugin::kF64)) return CUDNN_DATA_DOUBLE;
  if (plugin::same(dtype, plugin::kF32)) return CUDNN_DATA_FLOAT;
  if (plugin::same(dtype, plugin::kF16)) return CUDNN_DATA_HALF;
  if (plugin::same(dtype, plugin::kBF16)) return CUDNN_DATA_BFLOAT16;
  throw plugin::Unsupported("cuDNN's floating-point types are f64, f32, f16 and bf16");
}

const void* one(cudnnDataType_t type) {
  static const Factor factor(1);
  return factor.for_type(type);
}

const void* zero(cudnnDataType_t type) {
  static const Factor factor(0);
  return factor.for_type(type);
}

}  // namespace opdiff::cudnn
