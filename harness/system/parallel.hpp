// The harness's own threads. They are plain threads, so that they share no runtime with a backend.
#pragma once

#include <cstdint>
#include <functional>

namespace opdiff {

/// The cores that this process may use.
int core_count();

/// Calls `work(task)` for each task below `count`, on at most `threads` threads, until one returns false. The first
/// exception is thrown again here.
void parallel_tasks(std::int64_t count, int threads, const std::function<bool(std::int64_t)>& work);

}  // namespace opdiff
