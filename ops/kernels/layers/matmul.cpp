#include "ops/arguments/layers.hpp"
#include "ops/kernels/core/contract.hpp"

namespace opdiff::kernels::matmul {
namespace {

struct Matmul {
  explicit Matmul(const Context& context)
      : shape(arguments::matmul_shape(context)),
        input(context.input("input")),
        other(context.input("other")),
        a(left(input)),
        b(right(other)),
        dtype(product_dtype(context, input.dtype)) {
    require(is_float(input.dtype), "matmul needs a floating-point dtype");
  }

  Tensor left(const Tensor& tensor) const { return input.rank() == 1 ? tensor.unsqueeze(tensor.rank() - 1) : tensor; }
  Tensor right(const Tensor& tensor) const { return other.rank() == 1 ? tensor.unsqueeze(tensor.rank()) : tensor; }
  Tensor result(const Tensor& tensor) const { return left(right(tensor)); }

  Sizes shape;
  Tensor input, other, a, b;
  DLDataType dtype;  ///< Of the result.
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
