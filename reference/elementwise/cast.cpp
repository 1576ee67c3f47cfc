// cast: each element in another dtype. Floats round to nearest, integers truncate, and bool is "not zero".
#include "harness/system/text.hpp"
#include "reference/elementwise/elementwise.hpp"

namespace opdiff::elementwise {
namespace {

// Processors differ on NaN, and on values that the type cannot hold.
Num to_integer(const Num& x, DType type) {
  const double whole = std::trunc(x.value);
  const double limit = integer_limit(type);
  return -limit <= whole && whole < limit ? Num::exact(whole) : Num::undecidable();
}

Slicing cast_to(const Tensor& source, DType type) {
  return by_slice({}, 1, [=](const Dims& at, Slice& slice) {
    const Num x = source(at);
    if (type == DType::boolean) return slice.put(at, x.is_nan() ? Num(1) : select(less(0, abs(x)), 1, 0));
    if (!is_float(type)) return slice.put(at, to_integer(x, type));
    // Most kernels reach a 16-bit type by way of f32, and so may round twice.
    const std::array ways{x, is_half(type) ? Num::exact(round_to(DType::f32, x.value)) : x};
    slice.put_any(at, ways);
  });
}

void define_cast(Problem& problem) {
  const Tensor input = problem.input("input");
  const std::optional<DType> type = dtype_named(problem.text("dtype"));
  if (!type) throw Invalid(unknown_name("dtype", problem.text("dtype"), dtype_names()));
  problem.attrs["dtype"] = std::string(name_of(*type));  // Backends need know only one name for each.
  if (input.dtype() == DType::boolean) problem.default_fill(input, Fill::integers(0, 1));
  problem.default_fill(input, is_float(input.dtype()) ? Fill::normal(0, 100) : Fill::integers(-5000, 5000));
  problem.output("output", *type, input.shape(), cast_to(input, *type));
  if (is_float(input.dtype()) && is_float(*type)) problem.gradient(input, cast_to(problem.upstream(), input.dtype()));
}

void draw_cast(Draw& draw) {
  draw_unary(draw);
  draw.attr("dtype", std::string(kDTypes[draw.between(0, std::ssize(kDTypes) - 1)].name));
}

const Registered cast({.name = "cast",
                       .summary = "Each element, converted to another dtype.",
                       .inputs = {input::any("input")},
                       .attrs = {attr::text("dtype")},
                       .define = define_cast,
                       .draw = draw_cast,
                       .takes_integers = true});

}  // namespace
}  // namespace opdiff::elementwise
