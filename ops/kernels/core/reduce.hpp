// Reductions over any axes, with any accumulator. A "row" is the set of terms that share the other axes' indices.
//
//   struct Reducer {
//     using State = ...;                                      // Trivially copyable, and at most 128 bytes.
//     OPDIFF_HD State start(const Offsets<N>& row) const;     // The identity of `merge`, once for each share of a row.
//     OPDIFF_HD void add(State&, const Offsets<N>& term) const;
//     OPDIFF_HD void merge(State&, const State&) const;       // In any order: break ties by a position operand.
//     OPDIFF_HD void finish(State&, const Offsets<N>& row) const;        // Once for each row, an empty one too.
//     OPDIFF_HD void apply(const State&, const Offsets<N>& term) const;  // Optional: each term again, after `finish`.
//   };
//
// A reducer with `kBatching` gets batches of terms from a GPU in `add` and `apply`, as batch.hpp describes.
#pragma once

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

/// A few long rows are cut into parts, and take a launch for each of the last three phases.
enum class Phase { kWholeRows, kAddParts, kMergeParts, kApplyParts };

/// One task is one part of one row. The executor hands it to a team: a CPU thread, or some threads of a block.
template <std::size_t N, class Reducer>
struct Reduction {
  using State = typename Reducer::State;
  static constexpr bool kApplies = requires(Reducer reducer, State state, Offsets<N> at) { reducer.apply(state, at); };
  /// Adding in runs keeps a running sum from growing so large that it swallows its terms.
  static constexpr Index kRun = 1024;

  Walk<N> rows;
  Walk<N> terms;
  Reducer reducer;
  Index parts = 1;
  Index part_length = 0;
  State* partials = nullptr;
  Phase phase = Phase::kWholeRows;
  Divisor row_count;

  OPDIFF_HD Index tasks() const { return phase == Phase::kMergeParts ? rows.count() : rows.count() * parts; }
  Index task_length() const { return phase == Phase::kMergeParts ? parts : part_length; }
  bool reads_terms() const { return phase != Phase::kMergeParts; }
  bool only_adds() const { return phase == Phase::kAddParts || (phase == Phase::kWholeRows && !kApplies); }
  bool rows_are_adjacent() const { return rows.strides(0)[0] != 0 && rows.strides(0)[0] < terms.strides(0)[0]; }

  /// Every thread of a block must get here, so a team with a task past the last only keeps the others company.
  template <class Team>
  OPDIFF_HD void operator()(Index task, const Team& team) const {
    const bool busy = task < tasks();
    if (!busy) task = 0;
    const Index part = row_count.divide(task);
    const Index row = task - part * rows.count();
    const Index begin = part * part_length;
    const Index end = busy ? lesser(begin + part_length, terms.count()) : begin;
    const Offsets<N> origin = rows.at(row);

    State state = phase == Phase::kApplyParts ? partials[row] : reducer.start(origin);
    if (phase == Phase::kMergeParts) {
      for (Index each = team.lane(); busy && each < parts; each += team.lanes()) {
        reducer.merge(state, partials[each * rows.count() + row]);
      }
    } else if (phase != Phase::kApplyParts) {
      add(state, begin, end, origin, team);
    }
    if (phase != Phase::kApplyParts) team.merge(state, reducer);
    if (busy && team.lane() == 0) conclude(state, task, origin);

    if constexpr (kApplies) {
      if (phase == Phase::kAddParts || phase == Phase::kMergeParts) return;
      if (phase == Phase::kWholeRows) team.share(state);
      team.apply(reducer, state, terms, begin, end, origin);
    }
  }

  template <class Team>
  OPDIFF_HD void add(State& state, Index begin, Index end, const Offsets<N>& origin, const Team& team) const {
    const Index run = kRun * team.lanes();
    for (Index first = begin; first < end; first += run) {
      State some = reducer.start(origin);
      team.add(reducer, some, terms, first, lesser(first + run, end), origin);
      if (first == begin) {
        state = some;
      } else {
        reducer.merge(state, some);
      }
    }
  }

  OPDIFF_HD void conclude(State& state, Index task, const Offsets<N>& origin) const {
    if (phase == Phase::kWholeRows || phase == Phase::kMergeParts) reducer.finish(state, origin);
    if (phase == Phase::kAddParts || phase == Phase::kMergeParts) partials[task] = state;
  }
};

/// Reduces `shape` over `axes`. Put the operand that is read for each term first: its layout decides the order.
template <std::size_t N, class Reducer>
void reduce(const Context& context, const Sizes& shape, const Sizes& axes, const Sizes (&strides)[N],
            const Reducer& reducer, Index term_cost = 1) {
  using Job = Reduction<N, Reducer>;
  Sizes row_shape = shape;
  Sizes term_shape(shape.size(), 1);
  for (const Index axis : axes) {
    row_shape[axis] = 1;
    term_shape[axis] = shape[axis];
  }
  Job job{{row_shape, strides, Order::kMemory}, {term_shape, strides, Order::kMemory}, reducer};
  const Index rows = job.rows.count();
  if (rows == 0) return;

  job.row_count = Divisor(rows);
  const Index length = job.terms.count();
  job.part_length = executor::part_length_for(rows, length, job.rows_are_adjacent(), term_cost);
  job.parts = length == 0 ? 1 : ceil_div(length, job.part_length);
  const auto launch = [&](Phase phase) {
    job.phase = phase;
    if (!context.planning()) executor::launch_teams(context, job, term_cost);
  };
  if (job.parts == 1) return launch(Phase::kWholeRows);

  using State = typename Job::State;
  job.partials = static_cast<State*>(context.scratch("partial sums", rows * job.parts * Index{sizeof(State)}));
  launch(Phase::kAddParts);
  launch(Phase::kMergeParts);
  if (Job::kApplies) launch(Phase::kApplyParts);
}

/// A base that gives a reducer the State, `start` and `merge` of Count plain sums.
template <class A, std::size_t Count = 1>
struct Sums {
  using State = std::array<A, Count>;

  template <class Row>
  OPDIFF_HD State start(const Row& /*row*/) const {
    return {};
  }
  OPDIFF_HD void merge(State& sums, const State& more) const {
    OPDIFF_UNROLL
    for (std::size_t sum = 0; sum < Count; ++sum) sums[sum] += more[sum];
  }
};

}  // namespace opdiff::kernels
