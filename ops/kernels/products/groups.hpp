// The groups of rows of grouped_mm and scaled_grouped_mm.
#pragma once

#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels {

/// The rows of each group, and last those that are left over. It waits for the device, since the host makes one product
/// for each group. While planning, the first group has them all. Throws Invalid.
std::vector<Span> row_groups(const Context& context);

inline Tensor rows_in(const Tensor& matrix, const Span& rows) { return matrix.narrow(0, rows.first, rows.count); }

}  // namespace opdiff::kernels
