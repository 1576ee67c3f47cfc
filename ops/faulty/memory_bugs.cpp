// Defects that leave every value right, and damage memory.
#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"

namespace opdiff::faulty {
namespace {

void vector_overrun(const Context& context) {
  const Tensor output = context.output("output", context.input("input").shape);
  for (Index i = 0; i < kernels::ceil_div(output.count(), Index{4}) * 4; ++i) store(output, i, 0);
  right_forward(context);
}
const Planted vector_overrun_bug({.name = "vector-overrun",
                                  .defect = "zeroes its output four elements at a time, past the end",
                                  .ops = {"local_response_norm"},
                                  .forward = vector_overrun});

void padding_underrun(const Context& context) {
  right_forward(context);
  const Tensor input = context.input("input");
  if (context.integer("padding") == 0 || input.count() == 0) return;
  const Sizes size = context.integers("output_size");
  Index taps = 1;
  for (const Index side : context.per_axis("kernel_size", size.size())) taps *= side;
  const Tensor output = context.output("output", kernels::join({input.size(0), input.size(1) / taps}, size));
  store(output, -1, load(output, -1) + load(input, 0));  // The first tap of the first window lies in the padding.
}
const Planted padding_underrun_bug({.name = "padding-underrun",
                                    .defect = "adds a padded tap to the element before its output",
                                    .ops = {"col2im"},
                                    .forward = padding_underrun});

void short_workspace(const Context& context) {
  const Tensor weight = context.input("weight");
  const Index bytes = weight.count() * static_cast<Index>(sizeof(float));  // Wrong for f64.
  const DLDataType wide = kernels::acc_dtype(weight.dtype);
  const Tensor packed{context.scratch("packed weight", bytes), wide, weight.shape,
                      kernels::contiguous_strides(weight.shape)};
  kernels::copy(context, packed, weight);
  right_forward(context);
}
const Planted short_workspace_bug({.name = "short-workspace",
                                   .defect = "sizes a workspace with sizeof(float), in f64 too",
                                   .ops = {"conv"},
                                   .forward = short_workspace});

void clobbers_input(const Context& context) {
  const Tensor grid = context.input("grid");
  if (context.text("padding_mode") == "border" && context.flag("align_corners")) {
    each_index(grid.shape, [&](const Sizes& at) { store(grid, at, std::clamp(load(grid, at), -1.0, 1.0)); });
  }
  right_forward(context);
}
const Planted clobbers_input_bug({.name = "clobbers-input",
                                  .defect = "clamps the caller's grid in place",
                                  .ops = {"grid_sample"},
                                  .forward = clobbers_input});

}  // namespace
}  // namespace opdiff::faulty
