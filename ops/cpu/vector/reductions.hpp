// Vector code for sums.
#pragma once

#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/reductions/sum_into.hpp"

namespace opdiff::kernels {

template <class To, class From>
inline constexpr auto kVectorStridesAlongRow<Sum<To, From>> = strides_for<To>({Offsets<2>{1, 0}});

template <class To, class From>
inline constexpr auto kVectorStridesAcrossRows<Sum<To, From>> = strides_for<To>({Offsets<2>{1, 1}});

}  // namespace opdiff::kernels
