// Runs the steps of a walk on the GPU: in packs or across planes where the body can take that, and else one a thread.
#pragma once

#include "ops/cuda/grid.hpp"
#include "ops/cuda/warp.hpp"
#include "ops/kernels/core/batch.hpp"
#include "ops/kernels/core/executor.hpp"

namespace opdiff::kernels::executor {

inline constexpr int kPlanesInBatch = 8;

// __grid_constant__ lets member functions read the arguments where they are, without a copy for each thread.
template <std::size_t N, class Body>
__global__ void __launch_bounds__(kBlockThreads) run_steps(Index before, const __grid_constant__ Walk<N> steps,
                                                           const Offsets<N> origin, const __grid_constant__ Body body) {
  const Index step = (before + blockIdx.x) * kBlockThreads + threadIdx.x;
  if (step < steps.count()) body(steps.template at<true>(step, origin));
}

template <std::size_t N, class Body>
__global__ void __launch_bounds__(kBlockThreads) run_packs(Index before, const __grid_constant__ Walk<N> steps,
                                                           unsigned repeated, const __grid_constant__ Body body) {
  constexpr Batching kShape = Body::kBatching;
  static_assert(kShape.packs <= 2, "a third pack could lie in another line, where one hop would not reach it");
  constexpr int kHop = kBlockThreads * kShape.width;
  const Index step = (before + blockIdx.x) * (kHop * kShape.packs) + threadIdx.x * kShape.width;
  if (step >= steps.count()) return;
  Batch<N, kShape.width, kShape.packs> batch{steps.at(step), {}, repeated};
  // Past the end the hop stays 0, so the first pack is computed twice.
  if (kShape.packs == 2 && step + kHop < steps.count()) batch.hop = moved(steps.at(step + kHop), batch.first, -1);
  const Body own = body;
  in_own_mode(own, [&]() OPDIFF_INLINE { own(batch); });
}

template <std::size_t N, class Body>
__global__ void __launch_bounds__(kBlockThreads) run_planes(Index before, const __grid_constant__ Walk<N> steps,
                                                            const Offsets<N> hop, const __grid_constant__ Body body) {
  const Index step = (before + blockIdx.x) * kBlockThreads + threadIdx.x;
  if (step < steps.count()) body(Batch<N, 1, kPlanesInBatch>{steps.template at<true>(step), hop});
}

template <std::size_t N, class Body>
__global__ void __launch_bounds__(kBlockThreads)
    run_warps(Index before, const __grid_constant__ Walk<N> steps, const __grid_constant__ Body body) {
  const Index step = (before + blockIdx.x) * (kBlockThreads / kWarp) + threadIdx.x / kWarp;
  if (step < steps.count()) body(steps.at(step), Warp());
}

/// The steps whose index on `axis` is `first` or more.
template <std::size_t N, class Body>
void launch_singly(const Context& context, const Walk<N>& steps, const Body& body, int axis = 0, Index first = 0) {
  if (first == steps.size(axis)) return;
  const Walk<N> rest = steps.shortened(axis, steps.size(axis) - first);
  launch_blocks(context, run_steps<N, Body>, ceil_div(rest.count(), kBlockThreads), kBlockThreads, rest,
                moved({}, steps.strides(axis), first), body);
}

template <std::size_t N, class Body>
void launch_in_packs(const Context& context, const Walk<N>& steps, const Body& body) {
  constexpr Batching kShape = Body::kBatching;
  const Packing packing(kShape.width, steps);
  const Index packed = steps.size(0) / kShape.width * kShape.width;
  if (packed == 0 || !body.takes(packing)) return launch_singly(context, steps, body);
  const Walk<N> most = steps.shortened(0, packed);
  launch_blocks(context, run_packs<N, Body>, ceil_div(most.count(), kBlockThreads * kShape.width * kShape.packs),
                kBlockThreads, most, packing.repeated(), body);
  launch_singly(context, steps, body, 0, packed);
}

template <std::size_t N, class Body>
void launch_across_planes(const Context& context, const Walk<N>& steps, const Body& body) {
  // The longest axis along which no coordinate moves.
  int chosen = 0;
  Index share = 0;
  for (int axis = 0; axis < steps.rank(); ++axis) {
    const Offsets<N> strides = steps.strides(axis);
    if (std::count(strides.begin() + Body::kFirstCoordinate, strides.end(), 0) + Body::kFirstCoordinate == N &&
        steps.size(axis) / kPlanesInBatch > share) {
      chosen = axis;
      share = steps.size(axis) / kPlanesInBatch;
    }
  }
  if (share > 0) {
    const Walk<N> some = steps.shortened(chosen, share);
    launch_blocks(context, run_planes<N, Body>, ceil_div(some.count(), kBlockThreads), kBlockThreads, some,
                  moved({}, steps.strides(chosen), share), body);
  }
  launch_singly(context, steps, body, chosen, share * kPlanesInBatch);
}

template <std::size_t N>
Walk<N> for_gpu(const Context& context, Walk<N> steps) {
  if (as_if_huge(context)) steps.widen();
  return steps;
}

template <class Body>
concept TakesPacks = Body::kBatching.width > 1;

template <std::size_t N, class Body>
void launch_steps(const Context& context, const Walk<N>& given, const Body& body, Work /*work*/) {
  const Walk<N> steps = for_gpu(context, given);
  if constexpr (TakesPacks<Body>) {
    launch_in_packs(context, steps, body);
  } else if constexpr (requires { Body::kFirstCoordinate; }) {
    launch_across_planes(context, steps, body);
  } else {
    launch_singly(context, steps, body);
  }
}

template <std::size_t N, class Body>
void launch_warps(const Context& context, const Walk<N>& given, const Body& body) {
  const Walk<N> steps = for_gpu(context, given);
  launch_blocks(context, run_warps<N, Body>, ceil_div(steps.count(), kBlockThreads / kWarp), kBlockThreads, steps,
                body);
}

}  // namespace opdiff::kernels::executor
