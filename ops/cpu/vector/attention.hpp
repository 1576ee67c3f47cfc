// Vector code for attention's softmax.
#pragma once

#include "ops/cpu/vector/exponentials.hpp"
#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/attention/attention_scores.hpp"

namespace opdiff::kernels {

template <class T>
inline constexpr auto kVectorStridesAlongRow<MaskedSoftmax<T>> = strides_for<T>({Offsets<4>{1, 0, 0, 1}});

template <class T>
inline constexpr auto kVectorStridesAlongRow<ThroughSoftmax<T>> = strides_for<T>({Offsets<1>{1}});

template <class A>
struct OwnTerms<MaskedSoftmax<A>> {
  static bool add(const MaskedSoftmax<A>& reducer, ExponentialSum<A>& sum, const Offsets<4>& at, Index count) {
    const Index first = greater(reducer.lowest + at[2] - at[3], 0);
    const Index end = lesser(reducer.highest + at[2] - at[3] + 1, count);
    return reducer.visible == nullptr && first < end && include_line(sum, reducer.scores + at[0] + first, end - first);
  }
};

}  // namespace opdiff::kernels
