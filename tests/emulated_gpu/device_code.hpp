// Comes before each CUDA source, and gives a C++ compiler what nvcc has built in.
#pragma once

#include <cublas_v2.h>  // Before the macros below, which its headers would misread.
#include <cuda_runtime.h>

#include <algorithm>
#include <tuple>

#include "tests/emulated_gpu/gpu.hpp"

namespace emulated {

/// CMake writes this in place of a launch's angle brackets.
template <class Kernel>
auto bracketed(Kernel kernel, unsigned blocks, unsigned threads, std::size_t /*shared*/, cudaStream_t /*stream*/) {
  return [=](const auto&... arguments) { launch(blocks, threads, [=] { kernel(arguments...); }); };
}

template <class First, class Second>
cudaError_t launch_kernel(void (*kernel)(First, Second), unsigned blocks, unsigned threads, void** arguments,
                          std::size_t /*shared*/, cudaStream_t /*stream*/) {
  const std::tuple copies(*static_cast<First*>(arguments[0]), *static_cast<Second*>(arguments[1]));
  return launch(blocks, threads, [=] { std::apply(kernel, copies); });
}

}  // namespace emulated

#define cudaFuncGetAttributes(attributes, kernel) cudaFuncGetAttributes(attributes, reinterpret_cast<void*>(kernel))
#define cudaLaunchKernel emulated::launch_kernel
#define __syncthreads emulated::barrier
#define __shfl_down_sync(mask, value, lanes) emulated::shuffle_down(value, lanes)
#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(threads)

inline constexpr int warpSize = emulated::kWarp;

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }

// Threads take turns only at barriers, so these are atomic.
void atomicAdd(auto* sum, auto term) { *sum += term; }
void atomicMin(auto* least, auto value) { *least = std::min(*least, value); }
void atomicMax(auto* most, auto value) { *most = std::max(*most, value); }

// The GPU's side of every #ifdef is taken, but for the half conversions, which are PTX.
#define __CUDACC__
#define __CUDA_ARCH__ 900
#include "ops/kernels/core/portable.hpp"
#undef __CUDA_ARCH__
#include "ops/kernels/core/dtype.hpp"
#define __CUDA_ARCH__ 900
