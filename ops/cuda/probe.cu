#include "ops/cuda/probe.hpp"

namespace opdiff::cuda {
namespace {

// It is compiled for the same GPUs as every other kernel.
__global__ void probe() {}

}  // namespace

cudaError_t load_kernels() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, probe);
}

}  // namespace opdiff::cuda
