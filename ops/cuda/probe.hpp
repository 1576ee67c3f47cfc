#pragma once

#include <cuda_runtime_api.h>

namespace opdiff::cuda {

/// Fails if the build has no code that this GPU can run. A launch would say so only in the middle of a case.
cudaError_t load_kernels();

}  // namespace opdiff::cuda
