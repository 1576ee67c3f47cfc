#include "harness/numerics/arithmetic.hpp"

namespace opdiff {

Allowances allowances_for(DType storage) {
  if (is_half(storage)) return kHalfIntermediates | kHalfArithmetic | kHalfAccumulate | kTransform | kFastMath;
  return storage == DType::f32 ? kTf32 | kTransform | kFastMath : kTransform;
}

Arithmetic Arithmetic::of(DType storage, Allowances granted, bool worst_case) {
  Arithmetic arithmetic;
  arithmetic.storage = is_float(storage) ? storage : DType::f64;
  arithmetic.working = arithmetic.storage == DType::f64 ? DType::f64 : DType::f32;
  arithmetic.allowed = granted & allowances_for(storage);
  if (arithmetic.allows(kHalfArithmetic)) arithmetic.allowed |= kHalfIntermediates;
  arithmetic.worst_case = worst_case;
  const FloatFormat format = format_of(arithmetic.working);
  arithmetic.u = format.roundoff;
  arithmetic.tiny = format.smallest;
  arithmetic.largest = format_of(arithmetic.allows(kHalfArithmetic) ? storage : arithmetic.working).largest;
  return arithmetic;
}

}  // namespace opdiff
