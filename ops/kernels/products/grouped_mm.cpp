// grouped_mm, as one product for each group.
#include "ops/kernels/core/contract.hpp"
#include "ops/kernels/products/groups.hpp"

namespace opdiff::kernels::grouped_mm {
namespace {

Tensor matrix_of(const Tensor& stack, Index group) { return stack.narrow(0, group, 1).arrange({1, 2}); }

/// Each group's rows of `from` times its matrix of `stack`.
void multiply_groups(const Context& context, const std::vector<Span>& groups, const Tensor& to, const Tensor& from,
                     const Tensor& stack) {
  for (Index group = 0; group + 1 < std::ssize(groups); ++group) {
    multiply(context, rows_in(to, groups[group]), rows_in(from, groups[group]), matrix_of(stack, group));
  }
  fill(context, rows_in(to, groups.back()), 0);
}

void forward(const Context& context) {
  const std::vector<Span> groups = row_groups(context);
  const Tensor input = context.input("input");
  const Tensor weight = context.input("weight");
  require(is_float(input.dtype), "grouped_mm needs a floating-point dtype");
  multiply_groups(context, groups, context.output("output", {input.size(0), weight.size(1)}), input,
                  transposed(weight));
}

void backward(const Context& context) {
  const std::vector<Span> groups = row_groups(context);
  const Tensor input = context.input("input");
  const Tensor weight = context.input("weight");
  const Tensor upstream = context.grad_output({input.size(0), weight.size(1)});
  if (context.wants_grad("input")) multiply_groups(context, groups, context.gradient("input"), upstream, weight);
  if (!context.wants_grad("weight")) return;
  const Tensor gradient = context.gradient("weight");
  for (Index group = 0; group + 1 < std::ssize(groups); ++group) {
    multiply(context, matrix_of(gradient, group), transposed(rows_in(upstream, groups[group])),
             rows_in(input, groups[group]));
  }
}

const Registration kGroupedMm("grouped_mm", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::grouped_mm
