// The arguments of int_matmul and int_conv. Each function gives the shape of the output.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

Sizes int_matmul_shape(const Call& call);
Sizes int_conv_shape(const Call& call);

}  // namespace opdiff::arguments
