// Starts a kernel with as many blocks as its work needs.
#pragma once

#include "ops/cuda/status.hpp"
#include "ops/kernels/core/backend.hpp"

namespace opdiff::kernels::executor {

inline constexpr int kBlockThreads = 256;
/// About what the largest GPUs hold at once.
inline constexpr Index kEnoughThreads = Index{1} << 18;

inline cudaStream_t stream_of(const Context& context) { return static_cast<cudaStream_t>(context.stream()); }
inline bool as_if_huge(const Context& context) { return context.backend().limits().as_if_huge; }

/// A grid has a limit, so it may take several launches. The kernel's first argument is the blocks that came before.
template <class... Parameters>
void launch_blocks(const Context& context, void (*kernel)(Index, Parameters...), Index blocks, int threads,
                   const std::type_identity_t<Parameters>&... arguments) {
  const Index most = as_if_huge(context) ? 3 : Index{1} << 30;
  for (Index before = 0; before < blocks && !context.planning(); before += most) {
    const auto grid = static_cast<unsigned>(lesser(blocks - before, most));
    kernel<<<grid, threads, 0, stream_of(context)>>>(before, arguments...);
    cuda::check(cudaGetLastError(), "launching a kernel");
  }
}

}  // namespace opdiff::kernels::executor
