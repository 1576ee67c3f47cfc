#include "ops/kernels/core/contract.hpp"

namespace opdiff::kernels::matmul {
namespace {

/// A vector is a matrix of one row on the left and of one column on the right, and the result drops that axis.
struct Matmul {
  explicit Matmul(const Context& context) : input(context.input("input")), other(context.input("other")) {
    require(is_float(input.dtype), "matmul needs a floating-point dtype");
    dtype = product_dtype(context, input.dtype);
    require(input.rank() > 0 && other.rank() > 0, "matmul takes no scalars");
    a = left(input);
    b = right(other);
    require(a.size(-1) == b.size(-2), "the inner sizes of input and other differ");
    shape = broadcast({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
    if (input.rank() > 1) shape.push_back(a.size(-2));
    if (other.rank() > 1) shape.push_back(b.size(-1));
  }

  Tensor left(const Tensor& tensor) const { return input.rank() == 1 ? tensor.unsqueeze(tensor.rank() - 1) : tensor; }
  Tensor right(const Tensor& tensor) const { return other.rank() == 1 ? tensor.unsqueeze(tensor.rank()) : tensor; }
  Tensor result(const Tensor& tensor) const { return left(right(tensor)); }

  Tensor input, other, a, b;
  DLDataType dtype;  ///< Of the result.
  Sizes shape;
};

void forward(const Context& context) {
  const Matmul op(context);
  multiply(context, op.result(context.output("output", op.dtype, op.shape)), op.a, op.b);
}

void backward(const Context& context) {
  const Matmul op(context);
  const Tensor upstream = op.result(context.grad_output(op.dtype, op.shape));
  if (context.wants_grad("input")) multiply(context, op.left(context.gradient("input")), upstream, transposed(op.b));
  if (context.wants_grad("other")) multiply(context, op.right(context.gradient("other")), transposed(op.a), upstream);
}

const Registration kMatmul("matmul", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::matmul
