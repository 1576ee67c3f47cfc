// Runs kernel bodies on OpenMP's threads.
#pragma once

#include "ops/cpu/lines.hpp"
#include "ops/cpu/ranges.hpp"
#include "ops/kernels/core/executor.hpp"

namespace opdiff::kernels::executor {

template <std::size_t N, class Body>
void run_steps(const Walk<N>& steps, Index begin, Index end, const Body& body) {
  if constexpr (!kVectorStrides<Body>.empty()) {
    const auto in_lines = [&]<auto Strides>() {
      steps.visit_lines(begin, end, {},
                        [&](const Offsets<N>& at, Index count) { step_along<Strides>(body, at, count); });
    };
    if (at_known_strides<kVectorStrides<Body>>(steps, in_lines)) return;
  }
  const Body own = body;  // No store can alias a local copy, so its members stay in registers.
  [[maybe_unused]] OwnLine<Body> own_code;
  steps.visit_lines(begin, end, {}, [&](Offsets<N> at, Index count) {
    const Offsets<N> strides = steps.strides(0);
    if constexpr (HasOwnCode<OwnLine<Body>>) {
      if (count > 2 && simd::is_available() && own_line(own, own_code, at, strides, count)) return;
    }
    for (Index step = 0; step < count; ++step, at = moved(at, strides, 1)) own(at);
  });
}

template <std::size_t N, class Body>
void launch_steps(const Context& /*context*/, const Walk<N>& steps, const Body& body, Work work) {
  parallel_ranges(steps.count(), work, [&](Index begin, Index end) { run_steps(steps, begin, end, body); });
}

/// A team of one thread.
struct Solo {
  static constexpr Index lane() { return 0; }
  static constexpr Index lanes() { return 1; }

  template <std::size_t N, class Reducer>
  OPDIFF_HD void add(const Reducer& reducer, typename Reducer::State& state, const Walk<N>& terms, Index begin,
                     Index end, const Offsets<N>& origin) const {
    if constexpr (!kVectorStridesAlongRow<Reducer>.empty()) {
      const auto in_lines = [&]<auto Strides>() {
        terms.visit_lines(begin, end, origin,
                          [&](const Offsets<N>& at, Index count) { add_along<Strides>(reducer, state, at, count); });
      };
      if (at_known_strides<kVectorStridesAlongRow<Reducer>>(terms, in_lines)) return;
    }
    typename Reducer::State own = state;
    terms.visit(begin, end, origin, [&](const Offsets<N>& term) { reducer.add(own, term); });
    state = own;
  }

  template <std::size_t N, class Reducer>
  OPDIFF_HD void apply(const Reducer& reducer, const typename Reducer::State& state, const Walk<N>& terms, Index begin,
                       Index end, const Offsets<N>& origin) const {
    if constexpr (!kVectorStridesAlongRow<Reducer>.empty()) {
      const auto in_lines = [&]<auto Strides>() {
        terms.visit_lines(begin, end, origin,
                          [&](const Offsets<N>& at, Index count) { apply_along<Strides>(reducer, state, at, count); });
      };
      if (at_known_strides<kVectorStridesAlongRow<Reducer>>(terms, in_lines)) return;
    }
    terms.visit(begin, end, origin, [&](const Offsets<N>& term) { reducer.apply(state, term); });
  }

  template <class State, class Reducer>
  void merge(State& /*state*/, const Reducer& /*reducer*/) const {}
  template <class State>
  void share(State& /*state*/) const {}
};

/// The tasks from `task` on, for `count` rows that lie side by side from `origin`. One row at a time would use one
/// element of each cache line that it loads.
template <auto Strides, class Job, std::size_t N>
void add_rows_together(const Job& job, Index task, const Offsets<N>& origin, Index count) {
  using State = typename Job::State;
  const Index begin = job.row_count.divide(task) * job.part_length;
  const Index end = lesser(begin + job.part_length, job.terms.count());
  std::vector<State> totals(count, job.reducer.start(origin));
  std::vector<State> some;
  for (Index first = begin; first < end; first += Job::kRun) {
    some.assign(count, job.reducer.start(origin));
    job.terms.visit(first, lesser(first + Job::kRun, end), origin,
                    [&](const Offsets<N>& at) { add_across<Strides>(job.reducer, some.data(), at, count); });
    for (Index row = 0; row < count; ++row) job.reducer.merge(totals[row], some[row]);
  }
  for (Index row = 0; row < count; ++row) job.conclude(totals[row], task + row, moved(origin, Strides, row));
}

template <auto Strides, class Job>
void run_across_rows(const Job& job) {
  constexpr Index kRowsTogether = 1024;
  const Index rows = job.rows.count();
  const Index blocks = ceil_div(rows, kRowsTogether);
  parallel_ranges(job.parts * blocks, {lesser(rows, kRowsTogether) * job.part_length}, [&](Index begin, Index end) {
    for (Index block = begin; block < end; ++block) {
      const Index first = block % blocks * kRowsTogether;
      Index task = block / blocks * rows + first;
      job.rows.visit_lines(first, lesser(first + kRowsTogether, rows), {}, [&](const auto& origin, Index count) {
        add_rows_together<Strides>(job, task, origin, count);
        task += count;
      });
    }
  });
}

template <class Job>
void launch_teams(const Context& /*context*/, const Job& job, Index term_cost) {
  using Reducer = decltype(job.reducer);
  if constexpr (!kVectorStridesAcrossRows<Reducer>.empty()) {
    const auto across = [&]<auto Strides>() { run_across_rows<Strides>(job); };
    if (job.only_adds() && at_known_strides<kVectorStridesAcrossRows<Reducer>>(job.rows, across)) return;
  }
  parallel_ranges(job.tasks(), {4 + job.task_length() * term_cost}, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) job(task, Solo{});
  });
}

}  // namespace opdiff::kernels::executor
