// Comes before each CUDA source, and gives a C++ compiler what nvcc has built in.
#pragma once

#include <cublas_v2.h>  // Before the macros below, which its headers would misread.
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <utility>

#include "tests/emulated_gpu/gpu.hpp"

namespace emulated {

/// CMake writes this in place of a launch's angle brackets.
template <class... Parameters>
auto bracketed(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, std::size_t /*shared*/,
               cudaStream_t /*stream*/) {
  return [=](const Parameters&... arguments) {
    launch(reinterpret_cast<const void*>(kernel), blocks, threads, [=] { kernel(arguments...); });
  };
}

template <class First, class Second>
cudaError_t launch_kernel(void (*kernel)(First, Second), unsigned blocks, unsigned threads, void** arguments,
                          std::size_t /*shared*/, cudaStream_t /*stream*/) {
  const std::tuple copies(*static_cast<First*>(arguments[0]), *static_cast<Second*>(arguments[1]));
  return launch(reinterpret_cast<const void*>(kernel), blocks, threads, [=] { std::apply(kernel, copies); });
}

inline unsigned own_lane() { return threadIdx.x % kWarp; }

/// A lane that does not exist stands for the caller's own.
template <class T>
T shuffle(T value, unsigned lane) {
  static_assert(std::is_integral_v<T>);
  const unsigned long long* all = gather(value);
  return lane < kWarp ? static_cast<T>(all[lane]) : value;
}

inline float flushed(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

}  // namespace emulated

#define cudaFuncGetAttributes(attributes, kernel) cudaFuncGetAttributes(attributes, reinterpret_cast<void*>(kernel))
#define cudaLaunchKernel emulated::launch_kernel
#define __syncthreads emulated::barrier
#define __shfl_sync(mask, value, lane) emulated::shuffle(value, (lane) % emulated::kWarp)
#define __shfl_down_sync(mask, value, lanes) emulated::shuffle(value, emulated::own_lane() + (lanes))
#define __shfl_up_sync(mask, value, lanes) emulated::shuffle(value, emulated::own_lane() - (lanes))
#define __shfl_xor_sync(mask, value, bits) emulated::shuffle(value, emulated::own_lane() ^ (bits))
#define __ffs __builtin_ffs
#define OPDIFF_CHECK_ALIGNED(address, bytes) \
  (reinterpret_cast<std::uintptr_t>(address) % (bytes) == 0 ? void() : __builtin_trap())
#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(...)

inline constexpr int warpSize = emulated::kWarp;

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }

inline unsigned __ballot_sync(unsigned /*mask*/, bool vote) {
  const unsigned long long* votes = emulated::gather(vote ? 1 : 0);
  unsigned lanes = 0;
  for (int lane = 0; lane < warpSize; ++lane) lanes |= votes[lane] << lane;
  return lanes;
}

// Threads take turns only where they wait for each other, so these are atomic. In f32 a GPU flushes subnormals here.
inline void atomicAdd(float* sum, float term) {
  *sum = emulated::flushed(emulated::flushed(*sum) + emulated::flushed(term));
}
inline unsigned atomicCAS(unsigned* word, unsigned expected, unsigned next) {
  return *word == expected ? std::exchange(*word, next) : *word;
}
void atomicAdd(auto* sum, auto term) { *sum += term; }
void atomicMin(auto* least, auto value) { *least = std::min(*least, value); }
void atomicMax(auto* most, auto value) { *most = std::max(*most, value); }

// The GPU's side of every #ifdef is taken, but for OPDIFF_PTX.
#define __CUDACC__
#define __CUDA_ARCH__ 900
