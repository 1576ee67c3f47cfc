// matmul. oneDNN has no backward primitive for it, so each gradient is another product.
#include "ops/arguments/layers.hpp"
#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

/// A view as a batch of matrices with `rank` axes. A vector becomes a matrix with its new axis at `vector_axis`.
Operand as_matrices(Operand operand, std::size_t rank, std::size_t vector_axis) {
  if (operand.shape.size() == 1) operand = operand.unsqueezed(vector_axis);
  return operand.with_rank(rank);
}

Operand transpose(Operand matrices) {
  std::swap(matrices.shape.end()[-1], matrices.shape.end()[-2]);
  std::swap(matrices.strides.end()[-1], matrices.strides.end()[-2]);
  return matrices;
}

Sizes product_shape(const Sizes& left, const Sizes& right) {
  using arguments::sizes_between;
  return arguments::join(arguments::broadcast(sizes_between(left, 0, -2), sizes_between(right, 0, -2)),
                         {left.end()[-2], right.back()});
}

/// oneDNN documents that a primitive computes nothing from an empty tensor, so it would not write such a sum's zeros.
void decline_empty_sums(const Operand& left, const Operand& right, const Sizes& shape, bool summed) {
  plugin::supported_if(plugin::element_count(shape) == 0 ? !summed : left.shape.back() > 0,
                       "oneDNN does not define a product that sums over an empty axis");
  for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) {
    plugin::supported_if(shape[axis] == std::max(left.shape[axis], right.shape[axis]),
                         "oneDNN broadcasts to the larger size, so not from 1 to 0");
  }
}

/// result = left x right, summed over the batch axes where `result` has size 1.
void multiply(Builder& builder, const Library& library, const Operand& left, const Operand& right,
              const Operand& result) {
  const auto factor = [&](const Sizes& shape) {
    return builder.desc(shape, builder.variant_is(kTransposed) ? common::transposed(shape) : common::contiguous(shape));
  };
  const Sizes shape = product_shape(left.shape, right.shape);
  const bool summed = shape != result.shape;
  decline_empty_sums(left, right, shape, summed);

  const Tensor product = summed ? builder.temporary("terms of " + result.name, in_f32(shape)) : Builder::tensor(result);
  const Desc weights = builder.variant_is(kBlocked) ? builder.desc(right.shape, Format::any) : factor(right.shape);
  const Desc destination = summed ? product.desc : builder.desc(shape, common::contiguous(shape));
  builder.add(result.name, library.forward<dnnl::matmul>(factor(left.shape), weights, destination),
              {{DNNL_ARG_SRC, Builder::tensor(left)}, {DNNL_ARG_WEIGHTS, Builder::tensor(right)}},
              {{DNNL_ARG_DST, product}});
  if (!summed) return;
  builder.add(
      result.name + " sum",
      library.forward<dnnl::reduction>(dnnl::algorithm::reduction_sum, product.desc, in_f32(result.shape), 0.F, 0.F),
      {{DNNL_ARG_SRC, product}}, {{DNNL_ARG_DST, Builder::tensor(result)}});
}

void plan_matmul(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const Operand other = plan.input("other");
  const Sizes shape = arguments::matmul_shape(plan.call());
  const std::size_t rank = std::max({input.shape.size(), other.shape.size(), std::size_t{2}});
  const Operand left = as_matrices(input, rank, 0);
  const Operand right = as_matrices(other, rank, 1);

  // The output lacks the axis that a vector was given.
  const auto as_product = [&](Operand output) {
    if (other.shape.size() == 1) output = output.unsqueezed(output.shape.size());
    return input.shape.size() == 1 ? output.unsqueezed(output.shape.size() - 1) : output;
  };

  Builder builder(plan, library);
  if (builder.offer({kPlain, kTransposed, kBlocked})) return;
  multiply(builder, library, left, right, as_product(plan.output("output", shape)));

  if (!plan.begin_backward()) return;
  const Operand grad = as_product(plan.input("grad_output"));
  if (plan.call().wants_grad("input")) {
    multiply(builder, library, grad, transpose(right), as_matrices(plan.output("grad_input", input.shape), rank, 0));
  }
  if (plan.call().wants_grad("other")) {
    multiply(builder, library, transpose(left), grad, as_matrices(plan.output("grad_other", other.shape), rank, 1));
  }
}

const Offer matmul("matmul", plan_matmul);

}  // namespace
}  // namespace opdiff::onednn
