#include "ops/cpu/ranges.hpp"

#include <omp.h>

namespace opdiff::kernels::executor {

void run_ranges(Index count, Work work, RangeFunction function, const void* closure) {
  // About 100 microseconds, which is several times what waking a thread takes.
  constexpr Index kCostOfRange = Index{1} << 17;
  // Several ranges for each thread, so that one which loses its core holds up little.
  const Index most_ranges = Index{8} * omp_get_max_threads();
  const Index shortest = greater(ceil_div(kCostOfRange, greater(work.cost, 1)), ceil_div(count, most_ranges));
  const Index group = greater(work.group, 1);
  const Index length = ceil_div(shortest, group) * group;
  const Index ranges = ceil_div(count, length);
  if (ranges <= 1) return function(closure, 0, count);

#pragma omp parallel for schedule(dynamic)
  for (Index range = 0; range < ranges; ++range) function(closure, range * length, lesser((range + 1) * length, count));
}

}  // namespace opdiff::kernels::executor
