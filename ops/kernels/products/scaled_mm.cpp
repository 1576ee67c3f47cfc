#include "ops/kernels/products/scaled_mm.hpp"

#include "ops/kernels/products/groups.hpp"

namespace opdiff::kernels {
namespace {

void scaled_mm(const Context& context) {
  const ScaledProduct product(context);
  product.compute(context, {0, product.input.rows()});
}

void scaled_grouped_mm(const Context& context) {
  const std::vector<Span> groups = row_groups(context);
  ScaledProduct product(context);
  for (Index& group = product.weight.matrix; group + 1 < std::ssize(groups); ++group) {
    product.compute(context, groups[group]);
  }
  fill(context, rows_in(product.output, groups.back()), 0);
}

const Registration kScaledMm("scaled_mm", scaled_mm, nullptr);
const Registration kScaledGroupedMm("scaled_grouped_mm", scaled_grouped_mm, nullptr);

}  // namespace

ScaledProduct::ScaledProduct(const Context& context)
    : input(context, "input", "input_scale", "input_block_size"),
      weight(context, "weight", "weight_scale", "weight_block_size") {
  const DLDataType result = context.Call::dtype();
  require(is_float(result), "the result needs a floating-point dtype");
  require(input.codes.rank() == 2 && weight.codes.rank() == (context.has_input("group_sizes") ? 3 : 2),
          "input or weight has the wrong number of axes");
  require(input.depth() == weight.depth(), "the last sizes of input and weight differ");
  for (const Quantized* factor : {&input, &weight}) {
    require(factor->codes.dtype.bits <= 8, "the factors must have 8 bits or fewer");
  }
  require(same(input.codes.dtype, plugin::kI8) == same(weight.codes.dtype, plugin::kI8),
          "the factors must both be floats, or both i8");
  if (context.has_input("tensor_scale")) {
    input.global = context.any_input("tensor_scale");
    require(input.global->rank() == 0, "tensor_scale must have no axes");
  }
  if (context.has_input("bias")) {
    bias = context.any_input("bias");
    require(bias->shape == Sizes{weight.rows()} && same(bias->dtype, result),
            "bias needs the result's dtype, and one value for each feature");
  }
  output = context.output("output", result, {input.rows(), weight.rows()});
}

void ScaledProduct::compute(const Context& context, const Span& rows) const {
  if (output.count() == 0) return;
  const Index most = greater(context.backend().limits().staging / greater(input.depth(), 1), 1);
  for (Index done = 0; done < rows.count; done += most) {
    const Span part{rows.first + done, lesser(most, rows.count - done)};
    const Tensor decoded = context.scratch("decoded input", acc_dtype(output.dtype), {part.count, input.depth()});
    input.decode(context, decoded, part.first, 0);
    multiply_by(context, rows_in(output, part), decoded, weight, true, bias ? &*bias : nullptr);
  }
}

}  // namespace opdiff::kernels
