// The small tensors that a decoder's ops take beside their data, and that may be wider than it.
#pragma once

#include "harness/definition/op.hpp"
#include "reference/common/promotion.hpp"

namespace opdiff::decoder {

/// Throws Invalid unless the tensor is absent, or has this shape and either the case's dtype or, for 16 bits, f32.
inline void require_parameter(const Problem& problem, const Tensor& parameter, const Dims& shape) {
  if (!parameter) return;
  require(parameter.shape() == shape, "\"{}\" has the shape {}, but needs {}", parameter.name(), parameter.shape(),
          shape);
  require_parameter_dtype(problem, parameter.name(), parameter.dtype());
}

/// Now and then f32, and otherwise the case's.
inline std::optional<DType> draw_parameter_dtype(Draw& draw) {
  return is_half(draw.dtype()) && draw.chance(0.3) ? std::optional(DType::f32) : std::nullopt;
}

/// Up to two small axes, for the tokens of a batch.
inline Dims draw_tokens(Draw& draw) {
  Dims tokens = draw.sizes(static_cast<int>(draw.between(0, 2)), 5);
  if (tokens.rank() > 0) tokens[0] = draw.size_or_zero(12);
  return tokens;
}

}  // namespace opdiff::decoder
