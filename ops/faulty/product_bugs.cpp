// Defects of the quantized and grouped products.
#include "ops/arguments/convolution.hpp"
#include "ops/arguments/layers.hpp"
#include "ops/arguments/products.hpp"
#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"
#include "ops/kernels/products/groups.hpp"

namespace opdiff::faulty {
namespace {

// sglang's pull request 20819.
void scales_stand_still(const Context& context) {
  Misread call(context);
  for (const char* name : {"input_scale", "weight_scale"}) {
    Tensor scale = context.any_input(name);
    if (scale.rank() > 0) scale.strides.back() = 0;
    call.set_input(name, scale);
  }
  call.run(right_forward);
}
const Planted scales_stand_still_bug({.name = "scales-stand-still",
                                      .defect = "never advances its scales along the depth",
                                      .ops = {"scaled_mm"},
                                      .forward = scales_stand_still});

// ONNX Runtime's issue 28551.
void unknown_block_size(const Context& context) {
  if (!context.has_attr("block_size") || context.integers("block_size").back() <= 256) return right_forward(context);
  fill(context, context.output("output", arguments::linear_shape(context)), 0);
}
const Planted unknown_block_size_bug({.name = "unknown-block-size",
                                      .defect = "has no branch for blocks of over 256, and leaves zeros",
                                      .ops = {"weight_only_linear"},
                                      .forward = unknown_block_size});

int byte_at(const Tensor& tensor, const Sizes& index) {
  const Index offset = kernels::dot(index, tensor.strides);
  return tensor.dtype.code == kDLInt ? tensor.data<std::int8_t>()[offset] : tensor.data<std::uint8_t>()[offset];
}

// It has the symptom of oneDNN's issue 5080. VNNI takes signed inputs by adding 128, and taking its share off again.
void padded_columns(const Context& context) {
  right_forward(context);
  const Tensor input = context.any_input("input");
  const Tensor weight = context.any_input("weight");
  if (input.dtype.code != kDLInt) return;
  const arguments::Convolution conv(context);
  const Tensor output = context.output("output", plugin::kI32, conv.output_shape);
  each_index(output.shape, [&](const Sizes& at) {
    const Tensor filter = weight.narrow(0, at[1], 1);
    each_index(filter.shape, [&](const Sizes& tap) {
      const Index x = at.back() * conv.window.stride.back() + tap.back() * conv.window.dilation.back();
      if (kernels::within(x - conv.window.padding.back(), input.size(-1))) return;
      output.data<std::int32_t>()[kernels::dot(at, output.strides)] -= 128 * byte_at(filter, tap);
    });
  });
}
const Planted padded_columns_bug({.name = "padded-columns",
                                  .defect = "takes an i8 input's shift by 128 off padded columns, which never had it",
                                  .ops = {"int_conv"},
                                  .forward = padded_columns});

void saturating_pairs(const Context& context) {
  const Tensor input = context.any_input("input");
  const Tensor other = context.any_input("other");
  if (context.raw().input_count > 2 || input.rank() + other.rank() > 4) return right_forward(context);
  const Tensor output = context.output("output", plugin::kI32, arguments::int_matmul_shape(context));
  each_index(output.shape, [&](const Sizes& at) {
    const auto term = [&](Index k) {
      return k < input.size(1) ? byte_at(input, {at[0], k}) * byte_at(other, {k, at[1]}) : 0;
    };
    Index sum = 0;
    for (Index k = 0; k < input.size(1); k += 2) sum += std::clamp(term(k) + term(k + 1), -32768, 32767);
    output.data<std::int32_t>()[kernels::dot(at, output.strides)] = static_cast<std::int32_t>(sum);
  });
}
const Planted saturating_pairs_bug({.name = "saturating-pairs",
                                    .defect = "adds each pair of 8-bit products in 16 bits, which saturate",
                                    .ops = {"int_matmul"},
                                    .forward = saturating_pairs});

void drops_empty_groups(const Context& context) {
  const Tensor sizes = context.scratch("sizes", plugin::kI64, context.any_input("group_sizes").shape);
  fill(context, sizes, 0);
  auto* next = sizes.data<Index>();
  for (const kernels::Span& rows : kernels::row_groups(context)) {
    if (rows.count > 0 && next < sizes.data<Index>() + sizes.count()) *next++ = rows.count;
  }
  Misread call(context);
  call.set_input("group_sizes", sizes);
  call.run(right_forward);
}
const Planted drops_empty_groups_bug({.name = "drops-empty-groups",
                                      .defect = "moves on to the next weight only after a group that has rows",
                                      .ops = {"grouped_mm"},
                                      .forward = drops_empty_groups});

}  // namespace
}  // namespace opdiff::faulty
