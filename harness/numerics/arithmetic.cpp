#include "harness/numerics/arithmetic.hpp"

namespace opdiff {

Allowances allowances_for(DType storage) {
  const int width = byte_width(is_float(storage) ? storage : DType::f64);
  Allowances allowances = 0;
  for (std::size_t bit = 0; bit < kAllowances.size(); ++bit) {
    if ((kAllowances[bit].widths & width) != 0) allowances |= 1U << bit;
  }
  return allowances;
}

Arithmetic Arithmetic::of(DType storage, Allowances granted, bool worst_case) {
  Arithmetic arithmetic;
  arithmetic.storage = is_float(storage) ? storage : DType::f64;
  arithmetic.saved = arithmetic.storage;
  arithmetic.working = arithmetic.storage == DType::f64 ? DType::f64 : DType::f32;
  arithmetic.allowed = granted & allowances_for(storage);
  if (arithmetic.allows(kHalfArithmetic)) arithmetic.allowed |= kHalfIntermediates;
  if (arithmetic.allows(kHalfIntermediates)) arithmetic.allowed |= kHalfOperands;
  arithmetic.worst_case = worst_case;
  const FloatFormat format = format_of(arithmetic.working);
  arithmetic.u = format.roundoff;
  arithmetic.tiny = format.smallest;
  arithmetic.largest = format_of(arithmetic.allows(kHalfArithmetic) ? storage : arithmetic.working).largest;
  return arithmetic;
}

}  // namespace opdiff
