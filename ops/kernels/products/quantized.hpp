// A quantized matrix, which products decode a tile at a time.
#pragma once

#include <optional>

#include "ops/kernels/core/contract.hpp"

namespace opdiff::kernels {

/// It stands for (codes - zero) * scale * global. The codes are [rows, depth], or a stack of such matrices.
struct Quantized {
  /// From the names of two inputs and of the argument that may give the blocks. Throws Invalid.
  Quantized(const Context& context, const char* codes_name, const char* scale_name, const char* block_size);

  Index rows() const { return codes.size(-2); }
  Index depth() const { return codes.size(-1); }

  /// Fills the f32 or f64 matrix `to` with what lies from [row, column] on.
  void decode(const Context& context, const Tensor& to, Index row, Index column) const;

  Tensor codes, scale;
  std::optional<Tensor> zero, global;
  Sizes block;       ///< Along each axis, how many codes share a scale.
  Index matrix = 0;  ///< Which of a stack is meant.
};

/// output = a times the matrix, or times its transpose, plus a bias if that is not null.
void multiply_by(const Context& context, const Tensor& output, const Tensor& a, const Quantized& b, bool transposes,
                 const Tensor* bias);

}  // namespace opdiff::kernels
