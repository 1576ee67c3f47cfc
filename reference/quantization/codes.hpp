// From a value and its scale to the codes that a right quantizer could give.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff::quantization {

struct Codes {
  DType dtype;
  bool saturate = true;

  /// Those of the case's `dtype`.
  static Codes of(Problem& problem);

  double largest() const { return is_narrow_float(dtype) ? format_of(dtype).largest : integer_limit(dtype) - 1; }
  /// Ties go to even, before the zero point is added.
  double nearest(double quotient, double zero_point) const;
  /// Any code is right that is nearest to some number within the quotient's bound.
  void put(Slice& slice, const Dims& at, const Num& quotient, double zero_point = 0) const;
};

/// A power of two divides exactly, by its reciprocal too. So only such a scale shows how a kernel rounds ties.
Num quotient_of(const Num& x, const Num& scale);

/// Checks the optional input "tensor_scale", by which every scale is multiplied.
Tensor tensor_scale_of(Problem& problem);
Num whole_scale(const Num& scale, const Tensor& tensor_scale);

}  // namespace opdiff::quantization
