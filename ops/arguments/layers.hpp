// The arguments of matmul and linear. Each function gives the shape of the output.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

/// A vector is a matrix of one row on the left and of one column on the right, and the result drops that axis.
Sizes matmul_shape(const Call& call);
Sizes linear_shape(const Call& call);

}  // namespace opdiff::arguments
