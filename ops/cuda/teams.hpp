// Runs a reduction on the GPU, with a team of threads for each of its tasks.
#pragma once

#include "ops/cuda/steps.hpp"
#include "ops/cuda/team.hpp"

namespace opdiff::kernels::executor {

template <class Job, int Width, int Packs>
__global__ void __launch_bounds__(kBlockThreads)
    run_teams(Index before, const __grid_constant__ Job job, Formation formation, unsigned repeated) {
  using State = typename Job::State;
  static_assert(sizeof(State) <= 128 && alignof(State) <= 16, "a block's states must fit in shared memory");
  __shared__ __align__(16) unsigned char slots[kBlockThreads * sizeof(State)];
  const Team<Width, Packs> team(formation, repeated, slots);
  job((before + blockIdx.x) * formation.teams() + team.number(), team);
}

/// Neighbouring threads should read neighbouring memory: along a row where its terms are adjacent, else across rows.
/// Merging costs as much as several loads, so a team is no larger than it has to be to fill the GPU.
inline Formation formation_for(Index rows, Index tasks, Index loads, bool across_rows, bool rereads) {
  // A row that is read twice should be done with before it leaves the cache.
  const Index loads_per_lane = rereads ? 8 : 32;
  constexpr Index kFewestNeighbours = 8;
  const Index most_lanes = across_rows ? kBlockThreads / lesser(rows, kFewestNeighbours) : kBlockThreads;
  int bits = 0;
  for (Index lanes = 1; 2 * lanes <= most_lanes && lanes < loads; lanes *= 2, ++bits) {
    const bool too_few = !across_rows && (lanes < kFewestNeighbours || lanes * loads_per_lane < loads);
    if (!too_few && tasks * lanes >= kEnoughThreads) break;
  }
  return {bits, across_rows ? __builtin_ctz(kBlockThreads) - bits : 0};
}

template <int Width, int Packs, class Job>
void launch_teams_of(const Context& context, const Job& job, unsigned repeated = 0) {
  const bool merges = !job.reads_terms();
  const Formation formation = formation_for(job.rows.count(), job.tasks(), job.task_length() / (merges ? 1 : Width),
                                            merges || job.rows_are_adjacent(), Job::kApplies);
  launch_blocks(context, run_teams<Job, Width, Packs>, ceil_div(job.tasks(), formation.teams()), kBlockThreads, job,
                formation, repeated);
}

template <class Job>
void launch_teams(const Context& context, const Job& given, Index /*term_cost*/) {
  using Reducer = decltype(given.reducer);
  Job job = given;
  job.rows = for_gpu(context, job.rows);
  job.terms = for_gpu(context, job.terms);
  if constexpr (TakesPacks<Reducer>) {
    constexpr Batching kShape = Reducer::kBatching;
    const Packing packing(kShape.width, job.terms, &job.rows);
    if (job.terms.size(0) % kShape.width == 0 && job.reducer.takes(packing)) {
      return launch_teams_of<kShape.width, kShape.packs>(context, job, packing.repeated());
    }
  }
  if constexpr (requires { Reducer::kBatching; }) {
    launch_teams_of<1, greater(Reducer::kBatching.packs, 4)>(context, job);
  } else {
    launch_teams_of<1, 1>(context, job);
  }
}

}  // namespace opdiff::kernels::executor
