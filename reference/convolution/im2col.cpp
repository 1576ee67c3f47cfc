// im2col copies the pixels under each position of a kernel into a column: columns[n, (c, tap), position] =
// image[n, c, pixel]. col2im adds them back up. Each is the other's gradient.
#include "reference/convolution/im2col_screen.hpp"
#include "reference/convolution/sliding_kernel.hpp"

namespace opdiff {
namespace {

Slicing columns_of(const Tensor& image, const SlidingKernel& sliding) {
  const std::int64_t taps = element_count(sliding.kernel);
  const auto copy = [=](const Dims& at) {
    const auto pixel = sliding.pixel_under(unravel(at[2], sliding.positions), unravel(at[1] % taps, sliding.kernel));
    return pixel ? image(at[0], at[1] / taps, *pixel) : Num();
  };
  return by_element(4, copy).screened_by([=] { return screen_of_columns(image, sliding); });
}

Slicing image_of(const Tensor& columns, const SlidingKernel& sliding) {
  const std::int64_t taps = element_count(sliding.kernel);
  const auto gathered = [=](const Dims& at) {
    const Dims pixel = at.from(2);
    Sum sum;
    for (const Dims& tap : Indices(sliding.kernel)) {
      if (const auto position = sliding.position_over(pixel, tap)) {
        sum.add(columns(at[0], at[1] * taps + ravel(tap, sliding.kernel), ravel(*position, sliding.positions)));
      }
    }
    return sum;
  };
  return by_element(2.0 * taps, gathered).screened_by([=] { return screen_of_folded(columns, sliding); });
}

Dims columns_shape(std::int64_t batch, std::int64_t channels, const SlidingKernel& sliding) {
  return {batch, checked_product(channels, element_count(sliding.kernel)), element_count(sliding.positions)};
}

void define_im2col(Problem& problem) {
  const Tensor input = problem.input("input");
  require_images(input);
  const Dims image = input.shape().from(2);
  const auto sliding = SlidingKernel::over(problem, image, problem.per_axis("kernel_size", image.rank(), 1));
  problem.output(columns_shape(input.size(0), input.size(1), sliding), columns_of(input, sliding));
  problem.gradient(input, image_of(problem.upstream(), sliding));
}

void define_col2im(Problem& problem) {
  const Tensor input = problem.input("input");
  require(input.rank() == 3, "\"input\" has the shape {}, but needs 3 axes", input.shape());
  require_images(input);
  const auto axes = static_cast<int>(problem.integers("output_size").size());
  require(1 <= axes && axes <= 3, "\"output_size\" has {} values, but needs 1 to 3", axes);
  const Dims image = problem.per_axis("output_size", axes, 1);
  const auto sliding = SlidingKernel::over(problem, image, problem.per_axis("kernel_size", axes, 1));
  const std::int64_t taps = element_count(sliding.kernel);
  require(input.size(1) % taps == 0, "\"input\" has {} rows, which is not a multiple of the kernel's {} taps",
          input.size(1), taps);
  require(input.size(2) == element_count(sliding.positions),
          "\"input\" has {} columns, but the kernel has {} positions", input.size(2), element_count(sliding.positions));
  problem.output(concat(input.size(0), input.size(1) / taps, image), image_of(input, sliding));
  problem.gradient(input, columns_of(problem.upstream(), sliding));
}

void draw_columns(Draw& draw, bool from_columns) {
  const auto sliding = SlidingKernel::drawn(draw);
  const std::int64_t batch = draw.size_or_zero(3);
  const std::int64_t channels = draw.size(9);
  draw.attr("kernel_size", sliding.kernel);
  if (from_columns) draw.attr("output_size", sliding.image);
  draw.input("input", from_columns ? columns_shape(batch, channels, sliding) : concat(batch, channels, sliding.image));
}

const Registered im2col({.name = "im2col",
                         .summary = "The pixels under each position of a kernel, as a column; PyTorch's unfold.",
                         .inputs = {input::real("input")},
                         .attrs = SlidingKernel::attrs_with({attr::integers("kernel_size")}),
                         .define = define_im2col,
                         .draw = [](Draw& draw) { draw_columns(draw, false); }});

const Registered col2im({.name = "col2im",
                         .summary = "Columns added back into the image that they came from; PyTorch's fold.",
                         .inputs = {input::real("input")},
                         .attrs = SlidingKernel::attrs_with({attr::integers("output_size"),
                                                             attr::integers("kernel_size")}),
                         .define = define_col2im,
                         .draw = [](Draw& draw) { draw_columns(draw, true); }});

}  // namespace
}  // namespace opdiff
