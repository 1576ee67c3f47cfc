// Runs kernel bodies on OpenMP's threads.
#pragma once

#include "ops/kernels/core/context.hpp"
#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels::executor {

// Neither depends on the thread count, so no sum does.
inline constexpr Index kEnoughTasks = 256;
inline constexpr Index kShortestPart = 16384;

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

template <std::size_t N, class Body>
void launch_steps(const Context& /*context*/, const Walk<N>& steps, const Body& body, Work work) {
  parallel_ranges(steps.count(), work, [&](Index begin, Index end) {
    const Body own = body;  // No store can alias a local copy, so its members stay in registers.
    steps.visit(begin, end, {}, own);
  });
}

/// A team of one thread.
struct Solo {
  static constexpr Index lane() { return 0; }
  static constexpr Index lanes() { return 1; }

  template <std::size_t N, class Body>
  OPDIFF_HD void visit(const Walk<N>& steps, Index begin, Index end, const Offsets<N>& origin, const Body& body) const {
    steps.visit(begin, end, origin, body);
  }
  template <class State, class Reducer>
  void merge(State& /*state*/, const Reducer& /*reducer*/) const {}
  template <class State>
  void share(State& /*state*/) const {}
};

template <class Job>
void launch_teams(const Context& /*context*/, const Job& job, Index term_cost) {
  parallel_ranges(job.tasks(), {4 + job.task_length() * term_cost}, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) job(task, Solo{});
  });
}

}  // namespace opdiff::kernels::executor
