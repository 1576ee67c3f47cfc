// Runs kernel bodies on the GPU.
#pragma once

#include "ops/cuda/steps.hpp"
#include "ops/cuda/teams.hpp"

namespace opdiff::kernels::executor {

inline constexpr bool kIsGpu = true;
inline constexpr Index kMostTermsInStep = 32;
inline constexpr Index kEnoughTasks = Index{1} << 11;

}  // namespace opdiff::kernels::executor
