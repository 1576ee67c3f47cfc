// What the calls of cuBLAS and cuBLASLt share.
#pragma once

#include <cublas_v2.h>

#include <opdiff/plugin.hpp>

namespace opdiff::cuda {

inline void check_blas(cublasStatus_t status, const char* step) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = std::string(step) + " failed: " + cublasGetStatusString(status);
  // Both say that this GPU has no such product, as an old one has none in bf16.
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH)
    throw plugin::Unsupported(message);
  throw std::runtime_error(message);
}

/// Of an ordinary float, e4m3 or e5m2.
inline cudaDataType data_type(DLDataType dtype) {
  if (dtype.bits == 8) return plugin::same(dtype, plugin::kE4M3) ? CUDA_R_8F_E4M3 : CUDA_R_8F_E5M2;
  if (dtype.bits == 16) return dtype.code == kDLBfloat ? CUDA_R_16BF : CUDA_R_16F;
  return dtype.bits == 64 ? CUDA_R_64F : CUDA_R_32F;
}

/// The size that NVIDIA recommends for Hopper.
inline constexpr std::int64_t kBlasWorkspace = std::int64_t{32} << 20;

}  // namespace opdiff::cuda
