// A GPU emulated on one host thread, behind the part of CUDA's and cuBLAS's interfaces that opdiff calls.
//
// It runs the CUDA sources as C++, so it shows their logic: launch shapes, barriers, staging and cuBLAS's arguments.
// It shows nothing of nvcc's code, of a GPU's math functions or of speed.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace emulated {

/// Work waits until the host does, so a host that forgets to wait sees stale results.
void enqueue(std::function<void()> work);
/// Does the waiting work. A fault in it is the answer from then on.
cudaError_t drain();
/// Ends the work that is being done, as a fault does.
[[noreturn]] void fault(cudaError_t status);

/// Device memory can be touched only while the device works.
void expose_memory(bool exposed);

/// `kernel` only names what `thread` calls. With EMULATED_KERNELS set, its offset in its library is added to that file.
cudaError_t launch(const void* kernel, unsigned blocks, unsigned threads, std::function<void()> thread);
void barrier();
/// What each lane of the warp gave. All of them must call it.
const unsigned long long* gather(unsigned long long value);

inline constexpr int kWarp = 32;

}  // namespace emulated

extern uint3 threadIdx, blockIdx, blockDim, gridDim;
