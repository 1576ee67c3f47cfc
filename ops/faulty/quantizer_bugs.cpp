// Defects in how values become codes, and in which scale they get.
#include <bit>

#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"
#include "ops/kernels/core/elements.hpp"

namespace opdiff::faulty {
namespace {

// The right kernel, on an input of which each element has been changed. The copy must hold the result.
void with_changed_input(const Context& context, double (*change)(double)) {
  const Tensor input = context.any_input("input");
  if (!plugin::same(input.dtype, plugin::kF32)) return right_forward(context);
  const Tensor changed = context.scratch("changed input", input.dtype, input.shape);
  each_index(input.shape, [&](const Sizes& at) { store(changed, at, change(load(input, at))); });
  Misread call(context);
  call.set_input("input", changed);
  call.run(right_forward);
}

void ties_away(const Context& context) {
  with_changed_input(
      context, [](double x) -> double { return std::nextafter(static_cast<float>(x), static_cast<float>(2 * x)); });
}
const Planted ties_away_bug({.name = "ties-away",
                             .defect = "rounds a tie away from zero, as roundf does",
                             .ops = {"quantize", "dynamic_quantize"},
                             .forward = ties_away});

void fp8_by_way_of_f16(const Context& context) {
  if (!kernels::is_narrow(arguments::dtype_named(context.text("dtype")))) return right_forward(context);
  with_changed_input(context, [](double x) { return std::abs(x) < 65504 ? rounded_to(plugin::kF16, x) : x; });
}
const Planted fp8_by_way_of_f16_bug({.name = "fp8-by-way-of-f16",
                                     .defect = "rounds an f32 to f16, and that to 8 bits",
                                     .ops = {"cast"},
                                     .forward = fp8_by_way_of_f16});

void no_saturation(const Context& context) {
  Misread call(context);
  call.set_integers("saturate", {0});
  call.run(right_forward);
}
const Planted no_saturation_bug({.name = "no-saturation",
                                 .defect = "lets a quotient past the largest FP8 value become NaN",
                                 .ops = {"quantize"},
                                 .forward = no_saturation});

void swapped_nibbles(const Context& context) {
  right_forward(context);
  const DLDataType dtype = arguments::dtype_named(context.text("dtype"));
  if (dtype.bits != 4) return;
  const Tensor output = context.output("output", dtype, context.any_input("input").shape);
  if (output.rank() == 0 || output.size(-1) % 2 != 0) return;
  for (Index i = 0; i < output.count() / 2; ++i)
    output.data<std::uint8_t>()[i] = std::rotl(output.data<std::uint8_t>()[i], 4);
}
const Planted swapped_nibbles_bug({.name = "swapped-nibbles",
                                   .defect = "puts the even element in the high nibble",
                                   .ops = {"cast", "quantize", "dynamic_quantize"},
                                   .forward = swapped_nibbles});

void unsigned_nibbles(const Context& context) {
  Tensor input = context.any_input("input");
  if (input.dtype.bits == 4 && input.dtype.code == kDLInt) input.dtype.code = kDLUInt;
  Misread call(context);
  call.set_input("input", input);
  call.run(right_forward);
}
const Planted unsigned_nibbles_bug({.name = "unsigned-nibbles",
                                    .defect = "masks an i4 out of its byte, and does not extend its sign",
                                    .ops = {"dequantize"},
                                    .forward = unsigned_nibbles});

void other_scale_rounding(const Context& context) {
  Misread call(context);
  if (context.text("scale_dtype") == "e8m0") call.set_text("scale_rounding", "ceil");
  call.run(right_forward);
}
const Planted other_scale_rounding_bug({.name = "other-scale-rounding",
                                        .defect = "rounds an MX scale up where the specification rounds it down",
                                        .ops = {"dynamic_quantize"},
                                        .forward = other_scale_rounding});

}  // namespace
}  // namespace opdiff::faulty
