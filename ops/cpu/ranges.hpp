// Shares a range of steps among OpenMP's threads.
#pragma once

#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels::executor {

using RangeFunction = void (*)(const void* closure, Index begin, Index end);

/// Covers [0, count) with ranges that start at multiples of `work.group`. Small work stays on the calling thread.
void run_ranges(Index count, Work work, RangeFunction function, const void* closure);

template <class Function>
void parallel_ranges(Index count, Work work, const Function& function) {
  const RangeFunction call = [](const void* closure, Index begin, Index end) {
    (*static_cast<const Function*>(closure))(begin, end);
  };
  run_ranges(count, work, call, &function);
}

}  // namespace opdiff::kernels::executor
