// Starts a kernel with as many blocks as its work needs.
#pragma once

#include "ops/cuda/device.hpp"

namespace opdiff::kernels::executor {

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
