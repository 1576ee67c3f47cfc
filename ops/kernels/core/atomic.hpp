// Adding to a sum that other steps add to.
#pragma once

#include "ops/kernels/core/dtype.hpp"

namespace opdiff::kernels {

#ifdef __CUDA_ARCH__
template <class Float>
OPDIFF_SHARED void add_by_swapping(Float* sum, Float term) {
  for (unsigned seen = 0, expected = 1; seen != expected;) {
    expected = seen;
    const auto next = with_bits_of<unsigned>(with_bits_of<float>(expected) + term);
    seen = atomicCAS(reinterpret_cast<unsigned*>(sum), expected, next);
  }
}
#endif

/// Adds to a float or double that any other thread may add to, and keeps subnormals.
template <class A>
OPDIFF_HD void atomic_add(A* sum, A term) {
#ifdef __CUDA_ARCH__
  // A GPU's own f32 addition flushes subnormals. From a term of 2^-100 on that changes nothing: a subnormal sum would
  // be rounded away, and a sum that cancels the term leaves a multiple of 2^-124.
  if constexpr (std::is_same_v<A, float>) {
    if (std::fabs(term) < 0x1p-100F) return term == 0 ? void() : add_by_swapping(sum, term);
  }
  atomicAdd(sum, term);
#elif !defined(__CUDACC__)
  A seen;
  __atomic_load(sum, &seen, __ATOMIC_RELAXED);
  A next = seen + term;
  while (!__atomic_compare_exchange(sum, &seen, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) next = seen + term;
#endif
}

/// Adds to a sum that only steps of the same `Work::group` add to. A CPU runs a group on one thread, in order.
template <class A>
OPDIFF_HD void group_add(A* sum, A term) {
#ifdef __CUDA_ARCH__
  atomic_add(sum, term);
#else
  *sum += term;
#endif
}

}  // namespace opdiff::kernels
