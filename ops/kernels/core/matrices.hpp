// Seeing a tensor's axes, in three groups, as a batch of matrices that BLAS can read.
#pragma once

#include <optional>

#include "ops/kernels/core/context.hpp"
#include "ops/kernels/core/gemm.hpp"

namespace opdiff::kernels {

struct MatrixAxes {
  Sizes batch, rows, columns;
};

/// Nothing if the strides are not of a form that BLAS takes.
std::optional<GemmMatrix> as_matrices(const Tensor& tensor, const MatrixAxes& axes);

/// Scratch memory with the shape of `like`, which `as_matrices` accepts. It is row- or column-major as `like` is.
Tensor packed_like(const Context& context, const char* name, DLDataType dtype, const Tensor& like,
                   const MatrixAxes& axes);

}  // namespace opdiff::kernels
