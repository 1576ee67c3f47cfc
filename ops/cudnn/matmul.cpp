// matmul and linear through the graph API. A bias is fused into the product.
#include "ops/arguments/layers.hpp"
#include "ops/cudnn/copy.hpp"
#include "ops/cudnn/graph_builder.hpp"

namespace opdiff::cudnn {
namespace {

/// Joins the axes before the last `kept` into one.
Operand with_one_leading_axis(const Operand& operand, std::size_t kept) {
  Operand view = operand.with_rank(kept + 1);
  while (view.shape.size() > kept + 1) {
    const bool even = view.shape[0] == 1 || view.shape[1] == 1 || view.strides[0] == view.shape[1] * view.strides[1];
    plugin::supported_if(even, "cuDNN's products take one batch axis, and these axes cannot be joined");
    if (view.shape[1] == 1) view.strides[1] = view.strides[0];
    view.shape[1] *= view.shape[0];
    view.shape.erase(view.shape.begin());
    view.strides.erase(view.strides.begin());
  }
  return view;
}

/// A batch that is all multiplied by one matrix counts as more rows, so that matrix's gradient is one product too.
Operand as_matrices(const Operand& operand, bool as_rows) {
  return tidied(as_rows ? with_one_leading_axis(operand, 1).unsqueezed(0) : with_one_leading_axis(operand, 2));
}

void add_product(Plan& plan, const Library& library, const Operand& a, const Operand& b, const Operand& c,
                 const std::optional<Operand>& bias = {}) {
  GraphBuilder graph;
  const Value first = graph.read(a);
  const Value second = graph.read(b);
  const Value result = graph.write(c);
  const Value sums = graph.product(first, second, bias ? graph.transient(c.shape) : result);
  if (bias) graph.pointwise(CUDNN_POINTWISE_ADD, {sums, graph.read(*bias)}, result);
  graph.add_to(plan, library, c.name);
}

/// cuDNN has no engine for a sum on its own, so this is a product with a row of ones.
void add_bias_sums(Plan& plan, const Library& library, const Operand& grad, const Sizes& shape) {
  plugin::supported_if(shape[2] == grad.shape[2], "cuDNN's products do not add up the gradient of a scalar bias");
  const cudnnDataType_t type = data_type(grad.dtype);
  const std::uint32_t one = type == CUDNN_DATA_FLOAT ? 0x3f800000 : type == CUDNN_DATA_HALF ? 0x3c00 : 0x3f80;
  const Operand ones = constant_tensor(plan, "ones", {1, 1, grad.shape[1]}, grad.dtype, one);
  add_product(plan, library, ones, grad, plan.gradient("bias").reshaped(shape));
}

/// `right` is the second factor with at least two axes. Where it is `transposed`, so is its gradient.
void plan_product(Plan& plan, const Library& library, const Operand& right, const Sizes& shape, bool transposed) {
  const common::Call& call = plan.call();
  plugin::supported_if(call.dtype().bits < 64, "cuDNN has no matrix product in f64");
  const Operand input = plan.input("input");
  const Sizes left_batch = arguments::sizes_between(input.with_rank(2).shape, 0, -2);
  const Sizes right_batch = arguments::sizes_between(right.shape, 0, -2);
  const bool as_rows = plugin::element_count(right_batch) == 1;
  const Operand a = as_matrices(input, as_rows);
  const Operand b = as_matrices(right, false);
  const std::int64_t batch = as_rows ? 1 : plugin::element_count(arguments::broadcast(left_batch, right_batch));
  plugin::supported_if(as_rows || (b.shape[0] == batch && (a.shape[0] == batch || a.shape[0] == 1)),
                       "cuDNN's products broadcast a whole batch or none of it");
  const Sizes c{batch, a.shape[1], b.shape[2]};

  std::optional<Operand> bias;
  if (call.has_input("bias")) bias = tidied(plan.input("bias").with_rank(3));
  add_product(plan, library, a, b, plan.output("output", shape).reshaped(c), bias);

  if (!plan.begin_backward()) return;
  Operand upstream = plan.input("grad_output");
  if (call.input(right.name).ndim == 1) upstream = upstream.unsqueezed(upstream.shape.size());
  if (input.shape.size() == 1) upstream = upstream.unsqueezed(upstream.shape.size() - 1);
  const Operand grad = as_matrices(upstream, as_rows);
  if (call.wants_grad("input")) {
    plugin::supported_if(a.shape[0] == batch, "cuDNN's products do not add up the gradient of a broadcast batch");
    add_product(plan, library, grad, flipped(b), plan.gradient("input").reshaped(a.shape));
  }
  if (call.wants_grad(right.name)) {
    const Operand gradient = plan.gradient(right.name).reshaped(transposed ? flipped(b).shape : b.shape);
    add_product(plan, library, flipped(transposed ? grad : a), transposed ? a : grad, gradient);
  }
  if (bias && call.wants_grad("bias")) add_bias_sums(plan, library, grad, bias->shape);
}

void plan_matmul(Plan& plan, const Library& library) {
  const Sizes shape = arguments::matmul_shape(plan.call());
  const Operand other = plan.input("other");
  plan_product(plan, library, other.shape.size() == 1 ? other.unsqueezed(1) : other, shape, false);
}

void plan_linear(Plan& plan, const Library& library) {
  const Sizes shape = arguments::linear_shape(plan.call());
  plan_product(plan, library, flipped(plan.input("weight").with_rank(2)), shape, true);
}

const Offer matmul("matmul", plan_matmul);
const Offer linear("linear", plan_linear);

}  // namespace
}  // namespace opdiff::cudnn
