// Vector code for sums.
#pragma once

#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/reductions/sum_into.hpp"

namespace opdiff::kernels {

template <class T>
inline constexpr auto kVectorStridesAlongRow<Sum<T>> = strides_for<T>({Offsets<2>{1, 0}});

template <class T>
inline constexpr auto kVectorStridesAcrossRows<Sum<T>> = strides_for<T>({Offsets<2>{1, 1}});

}  // namespace opdiff::kernels
