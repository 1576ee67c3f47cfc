// Defects in how strides and pointers are read.
#include <cstdio>
#include <cstdlib>

#include "ops/faulty/misread.hpp"

namespace opdiff::faulty {
namespace {

void run_with(const Context& context, kernels::Driver driver, const std::string& name, const Tensor& tensor) {
  Misread call(context);
  call.set_input(name, tensor);
  call.run(driver);
}

Tensor as_if_contiguous(Tensor tensor) {
  tensor.strides = kernels::contiguous_strides(tensor.shape);
  return tensor;
}

void lrn_abort(const Context& context) {
  const Tensor input = context.input("input");
  for (Index axis = 0; axis < input.rank(); ++axis) {
    if (input.shape[axis] < 2 || input.strides[axis] == as_if_contiguous(input).strides[axis]) continue;
    std::fputs("Check failed: no conversion from the input's layout to the plain one\n", stderr);
    std::abort();
  }
  right_forward(context);
}
const Planted lrn_abort_bug({.name = "lrn-abort",
                             .defect = "aborts when it has to convert its input's layout",
                             .ops = {"local_response_norm"},
                             .forward = lrn_abort});

void ignores_strides(const Context& context) {
  run_with(context, right_forward, "input", as_if_contiguous(context.input("input")));
}
const Planted ignores_strides_bug({.name = "ignores-strides",
                                   .defect = "reads its input as if it were contiguous",
                                   .ops = {"conv", "grid_sample"},
                                   .forward = ignores_strides});

void upstream_strides(const Context& context) {
  run_with(context, right_backward, "grad_output", as_if_contiguous(context.input("grad_output")));
}
const Planted upstream_strides_bug({.name = "upstream-strides",
                                    .defect = "reads the upstream gradient as if it were contiguous",
                                    .ops = {"im2col"},
                                    .backward = upstream_strides});

void zero_stride(const Context& context) {
  Tensor other = context.input("other");
  for (Index& stride : other.strides) stride = std::max<Index>(stride, 1);
  run_with(context, right_forward, "other", other);
}
const Planted zero_stride_bug({.name = "zero-stride",
                               .defect = "raises a broadcast stride of 0 to 1, as BLAS demands",
                               .ops = {"matmul"},
                               .forward = zero_stride});

void aligned_loads(const Context& context) {
  Tensor input = context.input("input");
  input.address = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(input.address) / 16 * 16);
  run_with(context, right_forward, "input", input);
}
const Planted aligned_loads_bug({.name = "aligned-loads",
                                 .defect = "loads 16-byte vectors, which drop an address's low bits",
                                 .ops = {"local_response_norm"},
                                 .forward = aligned_loads});

void transposed_gradient(const Context& context) {
  if (!context.wants_grad("theta") || context.input("theta").rank() != 3) return right_backward(context);
  right_backward(context);
  // BLAS wrote each matrix column by column, and nothing turned it back.
  const Tensor gradient = context.gradient("theta");
  const Tensor right = context.scratch("theta", gradient.dtype, gradient.shape);
  kernels::copy(context, right, gradient);
  Tensor by_columns = gradient;
  by_columns.strides = {gradient.strides[0], 1, gradient.shape[1]};
  kernels::copy(context, by_columns, right);
}
const Planted transposed_gradient_bug({.name = "column-major",
                                       .defect = "leaves theta's gradient in column-major order",
                                       .ops = {"affine_grid"},
                                       .backward = transposed_gradient});

}  // namespace
}  // namespace opdiff::faulty
