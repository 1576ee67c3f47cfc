// Defects in how arguments are read, and in the shapes that follow from them.
#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"

namespace opdiff::faulty {
namespace {

void im2col_rank(const Context& context) {
  Tensor input = context.input("input");
  const Index axes = std::ssize(context.integers("kernel_size"));
  if (axes + 2 >= input.rank()) return right_forward(context);
  input = input.arrange(kernels::axis_range(0, axes + 2));
  Misread call(context);
  call.set_input("input", input);
  for (const char* name : {"stride", "padding", "dilation"}) call.set_integers(name, {context.integer(name)});
  call.run(right_forward);
}
const Planted im2col_rank_bug({.name = "im2col-rank",
                               .defect = "counts the spatial axes by the kernel's length, not the input's rank",
                               .ops = {"im2col"},
                               .forward = im2col_rank});

// A matmul runs over what its operands have in common. Any other op stops where it is, and says that all went well.
void no_validation(const Context& context) {
  try {
    Misread call(context);
    if (context.op() == "matmul" && context.input("input").rank() > 0 && context.input("other").rank() > 0) {
      const Tensor input = context.input("input");
      const Tensor other = context.input("other");
      const Index other_axis = std::max<Index>(other.rank() - 2, 0);
      const Index depth = std::min(input.size(-1), other.size(other_axis));
      call.set_input("input", input.narrow(input.rank() - 1, 0, depth));
      call.set_input("other", other.narrow(other_axis, 0, depth));
    }
    call.run(right_forward);
  } catch (const plugin::Invalid&) {
    return;
  }
}
const Planted no_validation_bug({.name = "no-validation",
                                 .defect = "drops the status of its argument checks",
                                 .forward = no_validation,
                                 .validates = false});

void no_output_padding(const Context& context) {
  Misread call(context);
  call.set_integers("output_padding", {0});
  call.run(right_forward);
}
const Planted no_output_padding_bug({.name = "no-output-padding",
                                     .defect = "ignores output_padding",
                                     .ops = {"conv_transpose"},
                                     .forward = no_output_padding});

void corners_in_backward(const Context& context) {
  Misread call(context);
  call.set_integers("align_corners", {1});
  call.run(right_backward);
}
const Planted corners_in_backward_bug({.name = "corners-in-backward",
                                       .defect = "always aligns corners in the backward pass",
                                       .ops = {"grid_sample"},
                                       .backward = corners_in_backward});

void reflection_as_border(const Context& context) {
  Misread call(context);
  if (context.text("padding_mode") == "reflection") call.set_text("padding_mode", "border");
  call.run(right_forward);
}
const Planted reflection_as_border_bug({.name = "reflection-as-border",
                                        .defect = "clamps a coordinate that it should reflect",
                                        .ops = {"grid_sample"},
                                        .forward = reflection_as_border});

void lrn_alpha(const Context& context) {
  Misread call(context);
  call.set_real("alpha", context.real("alpha") * static_cast<double>(context.integer("size")));
  call.run(right_forward);
}
const Planted lrn_alpha_bug({.name = "lrn-alpha",
                             .defect = "does not divide alpha by the window's size",
                             .ops = {"local_response_norm"},
                             .forward = lrn_alpha});

void lrn_even_window(const Context& context) {
  const Index size = context.integer("size");
  if (size % 2 == 1) return right_forward(context);
  Misread call(context);  // (size - 1) / 2 channels on each side.
  call.set_integers("size", {size - 1});
  call.set_real("alpha", context.real("alpha") * static_cast<double>(size - 1) / static_cast<double>(size));
  call.run(right_forward);
}
const Planted lrn_even_window_bug({.name = "lrn-even-window",
                                   .defect = "makes an even window one channel short",
                                   .ops = {"local_response_norm"},
                                   .forward = lrn_even_window});

void flat_theta_gradient(const Context& context) {
  const Tensor theta = context.input("theta");
  Misread call(context);
  if (theta.rank() == 2) call.set_input("theta", theta.split(1, {2, 3}));
  call.run(right_backward);
}
const Planted flat_theta_gradient_bug({.name = "theta-gradient-shape",
                                       .defect = "gives an N x 6 theta a gradient of N x 2 x 3",
                                       .ops = {"spatial_transformer"},
                                       .backward = flat_theta_gradient});

void no_bias_gradient(const Context& context) {
  Misread call(context);
  if (!context.wants_grad("weight")) call.drop_input("bias");
  call.run(right_backward);
}
const Planted no_bias_gradient_bug({.name = "no-bias-gradient",
                                    .defect = "computes the bias's gradient only along with the weight's",
                                    .ops = {"conv", "conv_transpose"},
                                    .backward = no_bias_gradient});

}  // namespace
}  // namespace opdiff::faulty
