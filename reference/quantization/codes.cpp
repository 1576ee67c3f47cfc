#include "reference/quantization/codes.hpp"

namespace opdiff::quantization {

Codes Codes::of(Problem& problem) {
  const std::optional<DType> dtype = dtype_named(problem.text("dtype"));
  require(dtype && byte_width(*dtype) == 1 && *dtype != DType::boolean && *dtype != DType::e8m0,
          "\"dtype\" is \"{}\", but must be e4m3, e5m2, their fnuz forms, e2m1, i8, u8, i4 or u4",
          problem.text("dtype"));
  problem.attrs["dtype"] = std::string(name_of(*dtype));  // Backends need know only one name for each.
  return {*dtype, !problem.has("saturate") || problem.flag("saturate")};
}

double Codes::nearest(double quotient, double zero_point) const {
  if (is_narrow_float(dtype)) return round_to(dtype, saturate ? saturated(dtype, quotient) : quotient);
  return std::clamp(std::nearbyint(quotient) + zero_point, least_integer(dtype), largest());
}

void Codes::put(Slice& slice, const Dims& at, const Num& quotient, double zero_point) const {
  const bool has_nan = is_narrow_float(dtype) && !is_packed(dtype);
  if (quotient.is_undecidable() || (quotient.is_nan() && !has_nan)) return slice.put(at, Num::undecidable());
  // An f64 may reach a narrow float by way of f32.
  const double single = is_narrow_float(dtype) ? round_to(DType::f32, quotient.value) : quotient.value;
  const double reach = quotient.is_finite() ? quotient.bound + std::abs(quotient.low) : 0;
  const double low = nearest(std::min(quotient.value - reach, single), zero_point);
  const double high = nearest(std::max(quotient.value + reach, single), zero_point);
  if (low == high) return slice.put(at, Num::exact(low));
  const double chosen = slice.chosen("output", at).value_or(low);
  const std::array right{Num::exact(nearest(quotient.value, zero_point)), Num::exact(low), Num::exact(high),
                         Num::exact(low < chosen && chosen < high ? chosen : low)};
  slice.put_any(at, right);
}

Num quotient_of(const Num& x, const Num& scale) {
  const double size = std::abs(scale.value);
  // Its reciprocal overflows.
  if (size != 0 && size < current_arithmetic.tiny / 2) return Num::undecidable();
  if (x.is_finite() && scale.bound == 0 && std::isnormal(size) && size == binade_of(size)) {
    return Num::within(x.value / scale.value, std::isfinite(x.value / size) ? x.bound / size : 0);
  }
  const Num quotient = x / staged(scale);
  // Past the range of the case's dtype it is past that of the codes too, however it was stored.
  return staged(quotient).is_undecidable() ? quotient : staged(quotient);
}

Tensor tensor_scale_of(Problem& problem) {
  const Tensor tensor_scale = problem.input("tensor_scale");
  require(!tensor_scale || tensor_scale.rank() == 0, "\"tensor_scale\" must have no axes");
  return tensor_scale;
}

Num whole_scale(const Num& scale, const Tensor& tensor_scale) {
  // As a division, since many kernels are given its reciprocal.
  return tensor_scale ? scale / (1 / tensor_scale(Dims())) : scale;
}

}  // namespace opdiff::quantization
