// oneDNN's manual leaves it to the caller to keep NaN out ("Input validation notes"). Its sums and products pass NaN
// on all the same, but its comparisons, and the functions that clamp their argument, lose it.
#pragma once

#include "ops/common/plan.hpp"

namespace opdiff::onednn {

/// Declines the case during `prepare`, when there are values to look at, if the input holds a NaN.
void decline_nan(common::Plan& plan, const common::Operand& input);

}  // namespace opdiff::onednn
