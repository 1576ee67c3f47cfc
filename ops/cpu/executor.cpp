#include "ops/kernels/core/executor.hpp"

namespace opdiff::kernels::executor {

// It does not depend on the thread count, so no sum does.
Index part_length_for(Index rows, Index length, bool /*across_rows*/, Index /*term_cost*/) {
  constexpr Index kEnoughTasks = 256;
  constexpr Index kShortestPart = 16384;
  return ceil_div(length, greater(1, lesser(kEnoughTasks / rows, length / kShortestPart)));
}

void read_back(const Context& /*context*/, void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

}  // namespace opdiff::kernels::executor
