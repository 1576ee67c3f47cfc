// Vector code for the online softmax.
#pragma once

#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/softmax/exponentials.hpp"

namespace opdiff::kernels {

/// The top first, so that the exponentials need no branch. It adds nothing, and says so, if that is not finite.
template <class T>
bool include_line(ExponentialSum<T>& sum, const T* scores, Index count) {
  using A = Acc<T>;
  const A top = simd::highest<A>(count, [&](Index i) { return static_cast<A>(scores[i]); });
  if (!std::isfinite(top)) return false;
  sum.include(top, simd::sum<A>(count, [&](Index i) { return std::exp(scores[i] - top); }));
  return true;
}

}  // namespace opdiff::kernels
