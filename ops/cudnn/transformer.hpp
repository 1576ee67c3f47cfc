// cuDNN's spatial transformer: a grid generator and a sampler, in 2-D, bilinear, with corners aligned and zeros
// outside.
#pragma once

#include "ops/cudnn/tensors.hpp"

namespace opdiff::cudnn {

/// Each method adds one call to the plan. cuDNN takes a theta, a grid and their gradients without strides: the
/// generator copies what it reads if that is not contiguous, and the sampler's grid must be.
class Transformer {
 public:
  /// `output_shape` is the sampler's: [batch, channels, height, width].
  Transformer(Plan& plan, const Library& library, const Sizes& output_shape);

  Sizes grid_shape() const { return {shape_[0], shape_[2], shape_[3], 2}; }

  void generate(const Operand& theta, const Operand& grid);
  void generate_backward(const Operand& grad_grid, const Operand& grad_theta);
  /// Writes the case's output.
  void sample(const Operand& input, const Operand& grid);
  /// Reads the case's grad_output, and writes its grad_input if it wants one.
  void sample_backward(const Operand& input, const Operand& grid, const Operand& grad_grid);

 private:
  Plan& plan_;
  const Library& library_;
  cudnnHandle_t handle_;
  cudnnDataType_t type_;
  Sizes shape_;
  std::shared_ptr<cudnnSpatialTransformerStruct> descriptor_;
};

}  // namespace opdiff::cudnn
