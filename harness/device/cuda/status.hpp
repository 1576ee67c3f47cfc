// CUDA's statuses, as exceptions.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include "harness/device/device.hpp"

namespace opdiff {

inline void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  throw DeviceFault(std::string(what) + ": " + cudaGetErrorName(status) + " (" + cudaGetErrorString(status) + ")");
}

inline void check(CUresult status, const char* what) {
  if (status != CUDA_SUCCESS) throw DeviceFault(std::string(what) + ": driver error " + std::to_string(status));
}

}  // namespace opdiff
