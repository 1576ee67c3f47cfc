// Vector code for the elementwise ops. That of `map` is in vector_code.hpp.
#pragma once

#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/elementwise/binary.hpp"

namespace opdiff::kernels {

template <class T>
inline constexpr auto kVectorStrides<binary::Gradients<T>> = strides_for<T>({Offsets<4>{1, 1, 1, 1}});

}  // namespace opdiff::kernels
