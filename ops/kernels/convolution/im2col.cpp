// im2col and col2im, each of which is the other's gradient.
#include "ops/kernels/convolution/columns.hpp"

namespace opdiff::kernels::im2col {
namespace {

/// An image [batch, channels, ...] and its columns [batch, channels * taps, positions].
struct Unfolding {
  Unfolding(const Context& context, const Sizes& spatial)
      : Unfolding(arguments::Window(context, context.per_axis("kernel_size", spatial.size())), spatial) {}
  Unfolding(const arguments::Window& given, const Sizes& spatial)
      : window(given), positions(three_axes(given.positions(spatial))), taps(element_count(given.kernel)) {}

  Tensor as_columns(const Tensor& flat) const {
    return flat.split(2, positions).split(1, join({1, 1, flat.shape[1] / taps}, window.kernel));
  }
  void unfold(const Context& context, const Tensor& image, const Tensor& flat) const {
    const Tensor columns = as_columns(flat);
    image_to_columns(context, window, as_image(image, 1), columns, whole(columns.shape));
  }
  void fold(const Context& context, const Tensor& flat, const Tensor& image) const {
    columns_to_image(context, window, as_columns(flat), as_image(image, 1));
  }

  Window window;
  Sizes positions;
  Index taps;
  Sizes output_shape;
};

Unfolding plan_im2col(const Context& context) {
  const Sizes image = context.input("input").shape;
  require(image.size() >= 3, "input needs a batch axis, a channel axis and 1 to 3 spatial axes");
  require(element_count({image.begin() + 1, image.end()}) > 0, "only the batch axis may be empty");
  Unfolding plan(context, {image.begin() + 2, image.end()});
  plan.output_shape = {image[0], image[1] * plan.taps, element_count(plan.positions)};
  return plan;
}

Unfolding plan_col2im(const Context& context) {
  const Sizes flat = context.input("input").shape;
  const Sizes spatial = context.integers("output_size");
  require(flat.size() == 3, "input must be [batch, channels * taps, positions]");
  require(flat[1] > 0, "only the batch axis may be empty");
  for (const Index size : spatial) require(size > 0, "output_size must be positive");
  Unfolding plan(context, spatial);
  require(flat[1] % plan.taps == 0, "the input's second axis must be a multiple of the kernel's element count");
  require(flat[2] == element_count(plan.positions), "the input's last axis must count the window's positions");
  plan.output_shape = join({flat[0], flat[1] / plan.taps}, spatial);
  return plan;
}

void im2col_forward(const Context& context) {
  const Unfolding plan = plan_im2col(context);
  plan.unfold(context, context.input("input"), context.output("output", plan.output_shape));
}

void im2col_backward(const Context& context) {
  const Unfolding plan = plan_im2col(context);
  plan.fold(context, context.grad_output(plan.output_shape), context.gradient("input"));
}

void col2im_forward(const Context& context) {
  const Unfolding plan = plan_col2im(context);
  plan.fold(context, context.input("input"), context.output("output", plan.output_shape));
}

void col2im_backward(const Context& context) {
  const Unfolding plan = plan_col2im(context);
  plan.unfold(context, context.grad_output(plan.output_shape), context.gradient("input"));
}

const Registration kIm2col("im2col", im2col_forward, im2col_backward);
const Registration kCol2im("col2im", col2im_forward, col2im_backward);

}  // namespace
}  // namespace opdiff::kernels::im2col
