#include "ops/kernels/core/executor.hpp"

#include "ops/cuda/device.hpp"
#include "ops/kernels/core/pack.hpp"

namespace opdiff::kernels::executor {

std::vector<cudaError_t (*)()>& unit_loaders() {
  static std::vector<cudaError_t (*)()> loaders;
  return loaders;
}

// Rows are cut only if they are too few to fill the GPU. A part holds whole packs.
Index part_length_for(Index rows, Index length, bool across_rows, Index term_cost) {
  constexpr Index kEnoughBlocks = 4096;
  constexpr Index kLanesAcross = kBlockThreads / kWarp;
  const Index lanes = across_rows ? greater(kLanesAcross, kBlockThreads / rows) : kBlockThreads;
  const Index wanted = (across_rows ? kEnoughThreads : kEnoughBlocks * kBlockThreads) / lanes / rows;
  const Index shortest = lanes * greater(32 / ceil_div(term_cost, 8), 1);
  const Index parts = rows * lanes * 2 >= kEnoughThreads ? 1 : greater(1, lesser(wanted, length / shortest));
  return lesser(ceil_div(ceil_div(length, parts), kPackBytes) * kPackBytes, length);
}

void read_back(const Context& context, void* to, const void* from, std::size_t bytes) {
  cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_of(context)), "reading a result");
  cuda::check(cudaStreamSynchronize(stream_of(context)), "reading a result");
}

}  // namespace opdiff::kernels::executor
