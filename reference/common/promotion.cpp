#include "reference/common/promotion.hpp"

namespace opdiff {

DType promoted(const std::vector<Tensor>& operands) {
  const bool all_scalars = std::ranges::all_of(operands, [](const Tensor& operand) { return operand.rank() == 0; });
  std::optional<DType> result;
  for (const Tensor& operand : operands) {
    if (operand.rank() == 0 && !all_scalars) continue;
    if (!result || includes(operand.dtype(), *result)) {
      result = operand.dtype();
    } else if (!includes(*result, operand.dtype())) {
      result = DType::f32;  // Neither 16-bit type holds the other.
    }
  }
  return result.value();
}

void require_parameter_dtype(const Problem& problem, std::string_view name, DType dtype) {
  require(dtype == problem.dtype || (dtype == DType::f32 && is_half(problem.dtype)),
          "\"{}\" has the dtype {}, but must have the input's, {}, or f32 for a 16-bit input", name, name_of(dtype),
          name_of(problem.dtype));
}

Num as_operand(const Num& x, DType result) {
  if (!x.is_finite()) return x;
  const double by_single = round_to(result, round_to(DType::f32, x.value));
  const double moved = std::max(std::abs(round_to(result, x.value) - x.value), std::abs(by_single - x.value));
  // A little more, so that a comparison with the rounded value itself is left open.
  return x.widened(moved * (1 + 0x1p-20));
}

Num converted(const Num& x, DType from, DType to) {
  // Most kernels take f64 to a 16-bit type by way of f32, and so may round twice.
  if (from != DType::f64 || !is_half(to) || !x.is_finite()) return x;
  if (x.bound == 0 && round_to(DType::f32, x.value) == x.value) return x;
  return x.widened(ulp(DType::f32, std::abs(x.value) + x.bound) / 2);
}

}  // namespace opdiff
