// cast: each element in another dtype. Floats round to nearest, integers truncate, and bool is "not zero".
#include "harness/system/text.hpp"
#include "reference/elementwise/elementwise.hpp"

namespace opdiff::elementwise {
namespace {

// Processors differ on NaN, and on values that the type cannot hold.
Num to_integer(const Num& x, DType type, bool saturate) {
  const double whole = std::trunc(x.value);
  if (least_integer(type) <= whole && whole < integer_limit(type)) return Num::exact(whole);
  if (!saturate || x.is_nan()) return Num::undecidable();
  return Num::exact(whole < 0 ? least_integer(type) : integer_limit(type) - 1);
}

Num to_float(const Num& x, DType type, bool saturate) {
  // Libraries differ on what a type has no code for. Below its least normal, some read an f32 as if it were one.
  if (type == DType::e2m1 && x.is_nan()) return Num::undecidable();
  if (type == DType::e8m0 && (x.value <= 0 || (0x1p-127 < x.value && x.value < 0x1p-126))) return Num::undecidable();
  const double value = saturate ? saturated(type, x.value) : x.value;
  return is_narrow_float(type) ? Num::exact(round_to(type, value)) : value == x.value ? x : Num::exact(value);
}

Slicing cast_to(const Tensor& source, DType type, bool saturate = false) {
  return by_slice({}, 1, [=](const Dims& at, Slice& slice) {
    const Num x = source(at);
    if (type == DType::boolean) return slice.put(at, x.is_nan() ? Num(1) : select(less(0, abs(x)), 1, 0));
    if (!is_any_float(type)) return slice.put(at, to_integer(x, type, saturate));
    // Most kernels reach a narrower type by way of f32, and so may round twice.
    const Num single = byte_width(type) < 4 ? Num::exact(round_to(DType::f32, x.value)) : x;
    const std::array ways{to_float(x, type, saturate), to_float(single, type, saturate)};
    slice.put_any(at, std::ranges::any_of(ways, &Num::is_undecidable)
                          ? std::array{Num::undecidable(), Num::undecidable()}
                          : ways);
  });
}

void define_cast(Problem& problem) {
  const Tensor input = problem.input("input");
  const std::optional<DType> type = dtype_named(problem.text("dtype"));
  if (!type) throw Invalid(unknown_name("dtype", problem.text("dtype"), dtype_names()));
  problem.attrs["dtype"] = std::string(name_of(*type));  // Backends need know only one name for each.
  if (input.dtype() == DType::boolean) problem.default_fill(input, Fill::integers(0, 1));
  if (byte_width(input.dtype()) == 1) problem.default_fill(input, {Fill::Kind::codes});
  const double deviation = is_packed(*type) ? 4 : 100;
  problem.default_fill(input, is_float(input.dtype()) ? Fill::normal(0, deviation) : Fill::integers(-5000, 5000));
  const bool saturate = problem.has("saturate") && problem.flag("saturate");
  problem.output("output", *type, input.shape(), cast_to(input, *type, saturate));
  if (is_float(input.dtype()) && is_float(*type) && !saturate)
    problem.gradient(input, cast_to(problem.upstream(), input.dtype()));
}

void draw_cast(Draw& draw) {
  const auto any_dtype = [&] { return kDTypes[draw.between(0, std::ssize(kDTypes) - 1)].dtype; };
  draw_unary(draw);
  const DType type = draw.chance(0.4) ? draw.pick({DType::f64, DType::f32, DType::f16, DType::bf16}) : any_dtype();
  draw.attr("dtype", std::string(name_of(type)));
  if (draw.chance(0.25)) draw.inputs[0].dtype = any_dtype();
  if (draw.chance(is_float(type) ? 0.1 : 0.5)) draw.attr("saturate", true);
}

const Registered cast(
    {.name = "cast",
     .summary = "Each element, converted to another dtype. With `saturate`, one that is too large becomes the largest.",
     .inputs = {input::any("input")},
     .attrs = {attr::text("dtype"), attr::flag("saturate").as_feature()},
     .define = define_cast,
     .draw = draw_cast,
     .takes_integers = true});

}  // namespace
}  // namespace opdiff::elementwise
