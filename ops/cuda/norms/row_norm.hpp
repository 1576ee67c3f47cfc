// Which norms the kernels for dense rows can take.
#pragma once

#include "ops/cuda/rows.hpp"
#include "ops/kernels/norms/normalization.hpp"

namespace opdiff::kernels {

/// Whether each group is a dense row, with a parameter for each of its elements.
inline bool has_dense_rows(const Norm& norm, const Tensor& input, const Tensor& weight) {
  return norm.measures && norm.parameters_to == input.rank() &&
         norm.group_axes == axis_range(norm.parameters_from, norm.parameters_to) && input.count() > 0 &&
         executor::is_dense(input) && executor::is_dense(weight, norm.parameters_from);
}

}  // namespace opdiff::kernels
