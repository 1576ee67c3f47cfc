// Whether an input holds only finite values, which decides the engines that may run on it.
#pragma once

#include "ops/cudnn/library.hpp"

namespace opdiff::cudnn {

/// Reads the operand from the GPU, so it is not for `query`.
bool is_finite(const Operand& operand, const Library& library, const common::Call& call);
/// The same, but minus infinity passes too.
bool is_finite_or_masked(const Operand& operand, const Library& library, const common::Call& call);

}  // namespace opdiff::cudnn
