// scaled_mm and scaled_grouped_mm, which decode both factors and give them to an ordinary GEMM.
#pragma once

#include "ops/kernels/core/walk.hpp"
#include "ops/kernels/products/quantized.hpp"

namespace opdiff::kernels {

struct ScaledProduct {
  /// Throws Invalid.
  explicit ScaledProduct(const Context& context);

  /// Computes these rows of the output.
  void compute(const Context& context, const Span& rows) const;

  Quantized input, weight;
  std::optional<Tensor> bias;
  Tensor output;
};

}  // namespace opdiff::kernels
