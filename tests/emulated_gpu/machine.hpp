// The machine around the emulated GPU, as a test's environment describes it. CUDA_VISIBLE_DEVICES is honoured.
//
//   EMULATED_GPUS        how many it has (1)
//   EMULATED_KIB         the memory of each (4 GiB)
//   EMULATED_CAPABILITY  their compute capability (90). There is no code for one below 75.
//   EMULATED_BUILT_FOR   the oldest that the cuda backend has code for (75)
//   EMULATED_EXCLUSIVE   a folder for locks. With it, each GPU takes one process at a time.
//   EMULATED_LOG         a file that gets a line for each context, synchronization and mapping
#pragma once

#include <cuda_runtime_api.h>

namespace emulated {

long setting(const char* name, long otherwise);
void record(const char* event);

int visible_gpus();
/// On the first visible GPU, unless there is one already.
cudaError_t make_context();

/// Whether an address is from cudaMallocHost.
bool is_pinned(const void* address);

}  // namespace emulated
