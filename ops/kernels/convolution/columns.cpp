#include "ops/kernels/convolution/columns.hpp"
#include "ops/kernels/convolution/unfold.hpp"

namespace opdiff::kernels {
namespace {

template <class Column, class T>
void unfold(const Context& context, const Window& window, const Tensor& image, const Tensor& columns, const Box& box) {
  Unfold<Column, T> body{columns.data<Column>(), image.data<T>()};
  Sizes strides[5] = {columns.strides, {image.strides[0], image.strides[1], 0, image.strides[2], 0, 0, 0, 0, 0, 0}};
  for (Index axis = 0; axis < 3; ++axis) {
    Sizes& pixel = strides[2 + axis] = coordinate(kColumnRank, kTap + axis, window.dilation[axis]);
    pixel[kPosition + axis] = window.stride[axis];
    const Index pixel_stride = image.strides[kImagePixel + axis];
    for (const Index moving : {kTap + axis, kPosition + axis}) strides[1][moving] = pixel[moving] * pixel_stride;
    body.first[axis] = dot(box.start, pixel) - window.padding[axis];
    body.size[axis] = image.shape[kImagePixel + axis];
    body.corner -= window.padding[axis] * pixel_stride;
  }
  body.corner += dot(box.start, strides[1]);
  for_each(context, walk(columns.shape, strides, Order::kMemory), body);
}

}  // namespace

Window::Window(const Context& context, const Sizes& kernel_size) : axes(static_cast<Index>(kernel_size.size())) {
  require(1 <= axes && axes <= 3, "there must be 1 to 3 spatial axes");
  kernel = three_axes(kernel_size);
  stride = three_axes(context.per_axis("stride", axes));
  padding = three_axes(context.per_axis("padding", axes), 0);
  dilation = three_axes(context.per_axis("dilation", axes));
  for (Index axis = 0; axis < 3; ++axis) {
    require(kernel[axis] > 0, "the kernel's sizes must be positive");
    require(stride[axis] > 0, "stride must be positive");
    require(dilation[axis] > 0, "dilation must be positive");
    require(padding[axis] >= 0, "padding must not be negative");
    constexpr Index kLargest = Index{1} << 61;
    require(kernel[axis] - 1 <= kLargest / dilation[axis] && padding[axis] <= kLargest, "the window is too large");
  }
}

Sizes Window::positions(const Sizes& image) const {
  Sizes counts;
  Index axis = 3 - axes;
  for (const Index size : image) {
    const Index slack = size + 2 * padding[axis] - span(axis);
    require(slack >= 0, "the window is larger than the padded input");
    counts.push_back(slack / stride[axis++] + 1);
  }
  return counts;
}

Sizes three_axes(const Sizes& values, Index filler) { return join(Sizes(3 - values.size(), filler), values); }

Tensor as_image(const Tensor& tensor, Index groups) {
  return tensor.unsqueeze(2, 5 - tensor.rank()).split(1, {groups, tensor.shape[1] / groups});
}

void image_to_columns(const Context& context, const Window& window, const Tensor& image, const Tensor& columns,
                      const Box& box) {
  visit_float(image.dtype, [&]<class T>() {
    if (same(columns.dtype, image.dtype)) return unfold<T, T>(context, window, image, columns, box);
    if constexpr (kIsGpu) {
      throw std::logic_error("a GPU's products take 16-bit columns as they are");
    } else {
      unfold<Acc<T>, T>(context, window, image, columns, box);
    }
  });
}

}  // namespace opdiff::kernels
