#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace opdiff::cuda {

inline void check(cudaError_t status, const char* step) {
  if (status != cudaSuccess) throw std::runtime_error(std::string(step) + " failed: " + cudaGetErrorString(status));
}

}  // namespace opdiff::cuda
