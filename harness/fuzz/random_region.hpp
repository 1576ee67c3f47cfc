// Random structure for an input.
#pragma once

#include "harness/definition/draw.hpp"
#include "harness/definition/operand.hpp"

namespace opdiff {

/// Padding, a masked run, outlier channels or a trend, for an input with at least one axis. Indices and masks get a run
/// of one of their own values. With `finite`, no value is NaN or infinite.
Region random_region(const Operand& operand, bool finite, Draw& draw);

}  // namespace opdiff
