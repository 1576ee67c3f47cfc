// The passes that all four norms are made of.
#pragma once

#include <optional>

#include "ops/kernels/core/context.hpp"

namespace opdiff::kernels {

template <class A>
struct GroupStatistics {
  A mean, variance;
  A scale;  ///< 1 / sqrt(variance + eps).
};

/// A norm, seen in a shape whose axes each lie either inside a group or across groups.
struct Norm {
  Sizes shape;
  Sizes group_axes;
  Index parameters_from, parameters_to;  ///< The parameters run along these axes, the last one excluded.
  Sizes parameter_shape;                 ///< As the case gives it.
  double eps;
  bool centered = true;
  bool measures = true;  ///< If not, the statistics are given, and so do not depend on the input.

  Index group_size() const { return element_count(pick(shape, group_axes)); }
  /// The input, or a tensor of its shape, in `shape`. They differ at most in that axis 1 is split.
  Tensor view(const Tensor& tensor) const;
  /// A tensor of `parameter_shape`, with size 1 on the other axes.
  Tensor parameter_view(const Tensor& tensor) const;
  /// The input of that name, expanded to `shape`. If it is absent, the address is null.
  Tensor parameter(const Context& context, const char* name) const;
  /// Scratch memory with one record for each group, expanded to `shape`.
  Tensor per_group(const Context& context, const char* name, Index record_bytes) const;
  /// The GroupStatistics that the forward pass leaves for the backward pass.
  Tensor statistics(const Context& context) const;
};

/// What a backward pass reads and writes, each with the norm's axes. The gradients are those that are wanted.
struct NormTensors {
  Tensor input, upstream, weight, statistics;
  std::optional<Tensor> grad_input, grad_weight, grad_bias;
};

/// From an element's weighted upstream gradient and standardized input, and its group's means of the first and of their
/// product.
template <class A>
OPDIFF_HD A input_gradient(A weighted, A standardized, A mean_weighted, A mean_product, A scale) {
  return (weighted - mean_weighted - standardized * mean_product) * scale;
}

/// Writes the output. If the norm `measures`, it first fills `norm.statistics` from the input.
void normalize(const Context& context, const Norm& norm);
void normalize_backward(const Context& context, const Norm& norm);

// A GPU's own kernels for layer and RMS norms of dense rows. Each does nothing, and says so, for any other norm.
bool normalize_dense_rows(const Context& context, const Norm& norm, const Tensor& output);
bool gradients_of_dense_rows(const Context& context, const Norm& norm, const NormTensors& of);

}  // namespace opdiff::kernels
