// Defects from public reports on the kernels of language models. cases/regressions/decoder.json has each report.
#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"

namespace opdiff::faulty {
namespace {

void one_sided_padding(const Context& context) {
  right_forward(context);
  const Tensor a = context.input("input");
  const Tensor b = context.input("other");
  if (!plugin::same(a.dtype, plugin::kBF16) || a.rank() != 2 || b.rank() != 2 || a.size(1) % 2 == 0) return;
  const Tensor output = context.output("output", {a.size(0), b.size(1)});
  each_index(output.shape, [&](const Sizes& at) {
    store(output, at, load(output, at) + load(a, Sizes{at[0], a.size(1) - 1}) * 0);
  });
}
const Planted one_sided_padding_bug(
    {.name = "one-sided-padding",
     .defect = "pads an odd bf16 sum with zeros in one factor only, so infinity becomes NaN",
     .ops = {"matmul"},
     .forward = one_sided_padding});

void weight_in_datas_dtype(const Context& context) {
  if (!context.has_input("weight")) return right_forward(context);
  Tensor bits = context.any_input("weight");
  const Tensor misread = context.scratch("misread weight", bits.dtype, bits.shape);
  bits.dtype = context.any_input("input").dtype;
  each_index(bits.shape, [&](const Sizes& at) { store(misread, at, load(bits, at)); });
  Misread call(context);
  call.set_input("weight", misread);
  call.run(right_forward);
}
const Planted weight_in_datas_dtype_bug({.name = "weight-dtype",
                                         .defect = "reads an f32 weight as if it had the data's 16 bits",
                                         .ops = {"add_rms_norm"},
                                         .forward = weight_in_datas_dtype,
                                         .takes_features = true});

void first_upstream(const Context& context) {
  Tensor upstream = context.input("grad_output");
  std::ranges::fill(upstream.strides, 0);
  Misread call(context);
  call.set_input("grad_output", upstream);
  call.run(right_backward);
}
const Planted first_upstream_bug({.name = "first-upstream",
                                  .defect = "takes the upstream gradient of an unreduced loss for a scalar",
                                  .ops = {"cross_entropy"},
                                  .backward = first_upstream});

// It is right unless the gradient lies where the upstream gradient does.
void gradient_in_passes(const Context& context) {
  if (context.aliased_by("grad_output").empty()) return right_backward(context);
  const Tensor gradient = context.gradient("input");
  kernels::copy(context, gradient, context.output("output", gradient.shape));
  right_backward(context);
}
const Planted gradient_in_passes_bug(
    {.name = "writes-before-reading",
     .defect = "starts a gradient as a copy, over the upstream gradient that it aliases",
     .ops = {"softmax"},
     .backward = gradient_in_passes,
     .takes_features = true});

// No NaN is greater than the best so far, so each search for the next expert ends where it began.
void repeats_expert(const Context& context) {
  right_forward(context);
  const Tensor input = context.input("input");
  const Sizes shape = input.narrow(input.rank() - 1, 0, context.integer("k")).shape;
  const Tensor values = context.output("values", kernels::acc_dtype(input.dtype), shape);
  const Tensor indices = context.output("indices", plugin::kI64, shape);
  for (Index place = 0; place < values.count(); ++place) {
    if (std::isnan(load(values, place))) indices.data<Index>()[place] = 0;
  }
}
const Planted repeats_expert_bug({.name = "repeats-expert",
                                  .defect = "routes a row of NaN to the first expert k times",
                                  .ops = {"topk_routing"},
                                  .forward = repeats_expert});

void rounded_rotary(const Context& context) {
  const Tensor input = context.input("input");
  if (input.dtype.bits != 16 || context.integer("rotary_embedding_dim") != 0) return right_forward(context);
  const Tensor zeros = context.scratch("zeros", input.dtype, context.input("cos_cache").shape);
  kernels::fill(context, zeros, 0);
  const auto without = [&](const char* table) {
    Misread call(context);
    call.set_input(table, zeros);
    call.run(right_forward);
  };
  const Tensor output = context.output("output", input.shape);
  const Tensor first = context.scratch("first products", input.dtype, input.shape);
  without("sin_cache");
  kernels::copy(context, first, output);
  without("cos_cache");
  each_index(output.shape, [&](const Sizes& at) { store(output, at, load(first, at) + load(output, at)); });
}
const Planted rounded_rotary_bug({.name = "rounded-rotary",
                                  .defect = "rounds each product to 16 bits before it adds them, without declaring it",
                                  .ops = {"rotary_embedding"},
                                  .forward = rounded_rotary});

}  // namespace
}  // namespace opdiff::faulty
