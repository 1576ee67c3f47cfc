#pragma once

#include "ops/kernels/core/context.hpp"

namespace opdiff::kernels {

/// A GPU's own kernel for a softmax along the last axis. It does nothing, and says so, unless the rows suit it.
bool softmax_of_dense_rows(const Context& context, const Tensor& output, const Tensor& input, bool logarithm);

}  // namespace opdiff::kernels
