// What the norms' screens need beyond their formulas.
#pragma once

#include "reference/norms/normalization.hpp"

namespace opdiff {

/// The vector form of its namesake in normalization.cpp.
NumVector allowing_for(const NumVector& shift, const NumVector& scaled);

/// Of the parameters' gradients.
Screen screen_of_norm_weight(const Normalization& norm, const Tensor& grad);
Screen screen_of_norm_bias(const Normalization& norm, const Tensor& grad);

}  // namespace opdiff
