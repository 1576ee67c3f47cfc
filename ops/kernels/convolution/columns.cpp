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

Window::Window(const arguments::Window& given) : arguments::Window(given) {
  for (Sizes* values : {&kernel, &stride, &dilation}) *values = three_axes(*values);
  padding = three_axes(padding, 0);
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
