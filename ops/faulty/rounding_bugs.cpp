// Defects in where, and how, a 16-bit kernel rounds.
#include <bit>

#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"
#include "ops/kernels/core/contract.hpp"

namespace opdiff::faulty {
namespace {

void truncated_store(const Context& context) {
  const Tensor a = context.input("input");
  const Tensor b = context.input("other");
  if (!plugin::same(a.dtype, plugin::kBF16) || a.rank() != 2 || b.rank() != 2) return right_forward(context);
  const Tensor output = context.output("output", {a.size(0), b.size(1)});
  const Tensor sums = context.scratch("f32 result", plugin::kF32, output.shape);
  kernels::multiply(context, sums, a, b);
  for (Index i = 0; i < output.count(); ++i) {
    output.data<std::uint16_t>()[i] = std::bit_cast<std::uint32_t>(sums.data<float>()[i]) >> 16;
  }
}
const Planted truncated_store_bug({.name = "truncated-store",
                                   .defect = "makes a bf16 by dropping a float's low bits",
                                   .ops = {"matmul"},
                                   .forward = truncated_store});

void late_bias(const Context& context) {
  if (!context.has_input("bias") || context.dtype().bits != 16) return right_forward(context);
  Misread call(context);
  call.drop_input("bias");
  call.run(right_forward);
  const Tensor input = context.input("input");
  const Tensor weight = context.input("weight");
  Sizes shape{input.size(0), weight.size(0)};
  const auto attr = [&](const char* name, Index axis) { return context.per_axis(name, input.rank() - 2)[axis - 2]; };
  for (Index axis = 2; axis < input.rank(); ++axis) {
    const Index span = (weight.size(axis) - 1) * attr("dilation", axis) + 1;
    shape.push_back((input.size(axis) + 2 * attr("padding", axis) - span) / attr("stride", axis) + 1);
  }
  const Tensor output = context.output("output", shape);
  const Tensor bias = context.input("bias");
  each_index(shape, [&](const Sizes& at) { store(output, at, load(output, at) + load(bias, Sizes{at[1]})); });
}
const Planted late_bias_bug({.name = "late-bias",
                             .defect = "rounds to 16 bits, adds the bias and rounds again, without declaring it",
                             .ops = {"conv"},
                             .forward = late_bias});

void half_coordinates(const Context& context) {
  const Tensor grid = context.input("grid");
  if (grid.dtype.bits != 16) return right_forward(context);
  const Tensor shifted = context.scratch("coordinates", grid.dtype, grid.shape);
  each_index(grid.shape, [&](const Sizes& at) { store(shifted, at, rounded_to(grid.dtype, load(grid, at) + 1) - 1); });
  Misread call(context);
  call.set_input("grid", shifted);
  call.run(right_forward);
}
const Planted half_coordinates_bug({.name = "half-coordinates",
                                    .defect = "computes a coordinate's x + 1 in 16 bits",
                                    .ops = {"grid_sample"},
                                    .forward = half_coordinates});

}  // namespace
}  // namespace opdiff::faulty
