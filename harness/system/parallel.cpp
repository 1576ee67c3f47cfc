#include "harness/system/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace opdiff {

int core_count() {
  static const int count = [] {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  }();
  return count;
}

void parallel_tasks(std::int64_t count, int threads, const std::function<bool(std::int64_t)>& work) {
  std::atomic<std::int64_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto take_tasks = [&] {
    try {
      for (std::int64_t task = next++; task < count; task = next++) {
        if (!work(task)) next = count;
      }
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (std::int64_t helper = 1; helper < std::min<std::int64_t>(threads, count); ++helper) {
      helpers.emplace_back(take_tasks);
    }
    take_tasks();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace opdiff
