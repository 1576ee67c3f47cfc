// Runs kernel bodies on the GPU. Each unit of kernels includes this once.
#pragma once

#include "ops/cuda/steps.hpp"
#include "ops/cuda/teams.hpp"

namespace opdiff::kernels::executor {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each unit needs its own.
__global__ void probe() {}

const bool kUnitIsListed = (unit_loaders().push_back([] {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, probe);
}),
                            true);
// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace opdiff::kernels::executor
