// What runs kernel bodies. ops/cpu and ops/cuda each define these, and a unit of kernels is compiled with one of them.
#pragma once

#include "ops/kernels/core/context.hpp"
#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels {

#ifdef __CUDACC__
inline constexpr bool kIsGpu = true;
#else
inline constexpr bool kIsGpu = false;
#endif

namespace executor {

template <std::size_t N, class Body>
void launch_steps(const Context& context, const Walk<N>& steps, const Body& body, Work work);

/// Only a GPU has this one.
template <std::size_t N, class Body>
void launch_warps(const Context& context, const Walk<N>& steps, const Body& body);

/// Runs one phase of a Reduction.
template <class Job>
void launch_teams(const Context& context, const Job& job, Index term_cost);

/// The terms in each part of a reduction's rows. `across_rows` says that rows lie closer together than their terms.
Index part_length_for(Index rows, Index length, bool across_rows, Index term_cost);

/// Waits for what has been launched, and copies to the host what it wrote.
void read_back(const Context& context, void* to, const void* from, std::size_t bytes);

inline float read_back(const Context& context, const float* address) {
  float value = 0;
  read_back(context, &value, address, sizeof value);
  return value;
}

}  // namespace executor
}  // namespace opdiff::kernels
