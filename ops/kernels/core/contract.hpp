// Sums of products over any axes, as tiled GEMMs: matmul, the convolutions and their gradients are all this.
#pragma once

#include "ops/kernels/core/context.hpp"

namespace opdiff::kernels {

/// A factor that is too large to store, and is made a tile at a time.
class Generator {
 public:
  virtual ~Generator() = default;
  /// Fills `to` with that box of the factor. `to` has the factor's dtype or its acc_dtype.
  virtual void generate(const Context& context, const Tensor& to, const Box& box) const = 0;
};

struct ContractOptions {
  double scale = 1;                      ///< Of the sum of products.
  const Tensor* addend = nullptr;        ///< Broadcast and added before the result is rounded. It may be the output.
  const Generator* generator = nullptr;  ///< Makes `b`, whose address is then unused.
};

/// output = the sum of a * b over the axes on which the output has size 1. The three have the same rank, and axes of
/// size 1 broadcast: a matrix product is [M, 1, N] from [M, K, 1] and [1, K, N]. Any strides will do, and 16-bit
/// tensors mix with f32 ones. The workspace is three staging buffers at most.
void contract(const Context& context, const Tensor& output, const Tensor& a, const Tensor& b,
              const ContractOptions& options = {});

/// `contract` for output[..., M, N], a[..., M, K] and b[..., K, N], each of rank 2 or more. The leading axes broadcast,
/// and the output sums over those that it lacks or has with size 1. An addend broadcasts to the output.
void multiply(const Context& context, const Tensor& output, const Tensor& a, const Tensor& b,
              ContractOptions options = {});

/// With the last two axes swapped.
Tensor transposed(const Tensor& matrices);

}  // namespace opdiff::kernels
