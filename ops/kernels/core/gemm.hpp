// A strided batch of column-major matrix products, in BLAS's terms: C = alpha op(A) op(B) + beta C.
#pragma once

#include "ops/kernels/core/dtype.hpp"

namespace opdiff::kernels {

struct GemmMatrix {
  void* data;
  char transpose;  ///< 'n' or 't'. Always 'n' for C.
  Index leading;
  Index batch_stride;
};

struct Gemm {
  DLDataType operand_type;  ///< Of A and B. Products are summed in f32, or in f64 for f64.
  DLDataType result_type;   ///< The same, or f32 for 16-bit operands.
  Index m, n, k, batch;     ///< op(A) is m by k, and op(B) is k by n. None is 0.
  GemmMatrix a, b, c;
  double alpha, beta;  ///< With a beta of 0, C is not read.
};

/// Throws on a bad flag or leading dimension, which OpenBLAS would answer by leaving C untouched.
inline void validate(const Gemm& gemm) {
  const auto check = [](const GemmMatrix& matrix, Index rows, Index columns) {
    if (matrix.transpose != 'n' && matrix.transpose != 't') {
      throw std::runtime_error("gemm: a transpose flag must be 'n' or 't', but has the code " +
                               std::to_string(matrix.transpose));
    }
    if (matrix.leading < (matrix.transpose == 'n' ? rows : columns)) {
      throw std::runtime_error("gemm: a leading dimension is too small");
    }
  };
  check(gemm.a, gemm.m, gemm.k);
  check(gemm.b, gemm.k, gemm.n);
  check(gemm.c, gemm.m, gemm.n);
}

}  // namespace opdiff::kernels
