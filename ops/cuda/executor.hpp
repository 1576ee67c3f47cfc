// Runs kernel bodies on the GPU.
#pragma once

#include "ops/cuda/status.hpp"
#include "ops/kernels/core/context.hpp"
#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels::executor {

inline constexpr int kBlockThreads = 256;
/// Enough to fill any GPU many times over. Each block loops over what lies beyond.
inline constexpr Index kMostBlocks = Index{1} << 16;
inline constexpr Index kEnoughTasks = Index{1} << 13;
inline constexpr Index kShortestPart = 2048;

inline unsigned blocks_for(Index items, Index per_block) {
  return static_cast<unsigned>(lesser(ceil_div(items, per_block), kMostBlocks));
}

inline cudaStream_t stream_of(const Context& context) { return static_cast<cudaStream_t>(context.stream()); }

// __grid_constant__ lets member functions read the arguments where they are, without a copy for each thread.
template <std::size_t N, class Body>
__global__ void __launch_bounds__(kBlockThreads)
    run_steps(const __grid_constant__ Walk<N> steps, const __grid_constant__ Body body) {
  const Index threads = Index{gridDim.x} * kBlockThreads;
  for (Index step = Index{blockIdx.x} * kBlockThreads + threadIdx.x; step < steps.count(); step += threads) {
    body(steps.at(step));
  }
}

template <std::size_t N, class Body>
void launch_steps(const Context& context, const Walk<N>& steps, const Body& body, Work /*work*/) {
  run_steps<<<blocks_for(steps.count(), kBlockThreads), kBlockThreads, 0, stream_of(context)>>>(steps, body);
  cuda::check(cudaGetLastError(), "launching a kernel");
}

/// How a block is divided into teams.
struct Formation {
  int lanes;    ///< The threads of a team: a power of two.
  int spacing;  ///< Between their thread numbers: 1, or the number of teams if those interleave.
};

/// Some threads of a block. All of the block's threads must call `merge` and `share` together.
class Team {
 public:
  __device__ Team(Formation formation, void* slots)
      : formation_(formation),
        thread_(threadIdx.x),
        lane_(thread_ / formation.spacing % formation.lanes),
        slots_(slots) {}

  OPDIFF_HD int number() const { return formation_.spacing == 1 ? thread_ / lanes() : thread_ % formation_.spacing; }
  OPDIFF_HD int lane() const { return lane_; }
  OPDIFF_HD int lanes() const { return formation_.lanes; }

  template <std::size_t N, class Reducer>
  OPDIFF_HD void add(const Reducer& reducer, typename Reducer::State& state, const Walk<N>& terms, Index begin,
                     Index end, const Offsets<N>& origin) const {
    for (Index step = begin + lane_; step < end; step += lanes()) reducer.add(state, terms.at(step, origin));
  }

  template <std::size_t N, class Reducer>
  OPDIFF_HD void apply(const Reducer& reducer, const typename Reducer::State& state, const Walk<N>& terms, Index begin,
                       Index end, const Offsets<N>& origin) const {
    for (Index step = begin + lane_; step < end; step += lanes()) reducer.apply(state, terms.at(step, origin));
  }

  /// Leaves the team's total with lane 0.
  template <class State, class Reducer>
  OPDIFF_HD void merge(State& state, const Reducer& reducer) const {
    auto* slots = static_cast<State*>(slots_);
    // Each round writes the slots of lanes [half, 2 half), which no other round touches.
    for (int half = lanes() / 2; half > 0; half /= 2) {
      if (half <= lane_ && lane_ < 2 * half) slots[thread_] = state;
      wait();
      if (lane_ < half) reducer.merge(state, slots[thread_ + half * formation_.spacing]);
    }
  }

  /// Gives every lane the state of lane 0, whose slot `merge` leaves alone.
  template <class State>
  OPDIFF_HD void share(State& state) const {
    auto* slots = static_cast<State*>(slots_);
    if (lane_ == 0) slots[thread_] = state;
    wait();
    state = slots[thread_ - lane_ * formation_.spacing];
  }

  static OPDIFF_HD void wait() {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }

 private:
  Formation formation_;
  int thread_;
  int lane_;
  void* slots_;
};

template <class Job>
__global__ void __launch_bounds__(kBlockThreads) run_teams(const __grid_constant__ Job job, Formation formation) {
  using State = typename Job::State;
  static_assert(sizeof(State) <= 128 && alignof(State) <= 16, "a block's states must fit in shared memory");
  __shared__ __align__(16) unsigned char slots[kBlockThreads * sizeof(State)];
  const Team team(formation, slots);
  const Index teams = kBlockThreads / formation.lanes;
  // The condition is the same for the whole block, so every thread reaches every barrier.
  for (Index first = blockIdx.x * teams; first < job.tasks(); first += gridDim.x * teams) {
    job(first + team.number(), team);
    Team::wait();  // The next task reuses the slots.
  }
}

/// Neighbouring threads should read neighbouring memory: along a row where its terms are adjacent, else across rows.
inline Formation formation_for(Index rows, Index length, bool across_rows) {
  constexpr Index kTermsPerLane = 4;
  constexpr Index kWarp = 32;
  const Index most_lanes = across_rows ? kBlockThreads / lesser(rows, kWarp) : kBlockThreads;
  int lanes = 1;
  while (2 * lanes <= most_lanes && lanes * kTermsPerLane < length) lanes *= 2;
  return {lanes, across_rows ? kBlockThreads / lanes : 1};
}

template <class Job>
void launch_teams(const Context& context, const Job& job, Index /*term_cost*/) {
  const Formation formation = formation_for(job.rows.count(), job.task_length(), job.rows_are_adjacent());
  run_teams<<<blocks_for(job.tasks(), kBlockThreads / formation.lanes), kBlockThreads, 0, stream_of(context)>>>(
      job, formation);
  cuda::check(cudaGetLastError(), "launching a reduction");
}

}  // namespace opdiff::kernels::executor
