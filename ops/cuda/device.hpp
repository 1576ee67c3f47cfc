// The sizes of a GPU's work, and where a call's work goes.
#pragma once

#include "ops/cuda/status.hpp"
#include "ops/kernels/core/backend.hpp"

namespace opdiff::kernels::executor {

inline constexpr int kWarpBits = 5;
inline constexpr int kWarp = 1 << kWarpBits;
inline constexpr int kBlockThreads = 256;
/// About what the largest GPUs hold at once.
inline constexpr Index kEnoughThreads = Index{1} << 18;

/// Each loads one unit of kernels, which fails if the build has no code for this GPU. Where it has only PTX, the driver
/// compiles the unit then, which can take longer than a case may.
std::vector<cudaError_t (*)()>& unit_loaders();

inline cudaStream_t stream_of(const Context& context) { return static_cast<cudaStream_t>(context.stream()); }
inline bool as_if_huge(const Context& context) { return context.backend().limits().as_if_huge; }

}  // namespace opdiff::kernels::executor
