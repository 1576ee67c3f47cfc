// From columns back to their image.
#include "ops/kernels/convolution/fold.hpp"
#include "ops/kernels/convolution/columns.hpp"

namespace opdiff::kernels {
namespace {

Copies copies_on(Index axis, const Window& window, const Tensor& columns, const Fold& fold) {
  const Index dilation = window.dilation[axis];
  const Index stride = window.stride[axis];
  const Copies::Unknown tap{Divisor(dilation), columns.shape[kTap + axis], columns.strides[kTap + axis]};
  const Copies::Unknown position{Divisor(stride), columns.shape[kPosition + axis], columns.strides[kPosition + axis]};
  const Index shift = fold.first_pixel[axis] + window.padding[axis] - fold.first_tap[axis] * dilation -
                      fold.first_position[axis] * stride;
  return stride > dilation ? Copies{position, tap, shift} : Copies{tap, position, shift};
}

}  // namespace

void columns_to_image(const Context& context, const Window& window, const Tensor& columns, const Tensor& image,
                      const Fold& fold) {
  const auto copies = [&](Index axis) { return copies_on(axis, window, columns, fold); };
  const auto pixel = [&](Index axis) { return coordinate(image.rank(), kImagePixel + axis); };
  const Sizes planes = join(pick(columns.strides, {kBatch, kGroup, kChannel}), {0, 0, 0});
  const auto steps = walk(image.shape, {image.strides, planes, pixel(0), pixel(1), pixel(2)});
  visit_float(image.dtype, [&]<class T>() {
    for_each(context, steps,
             SumCopies<T>{image.data<T>(), columns.data<T>(), copies(0), copies(1), copies(2), fold.adds},
             {4 + columns.count() / greater(image.count(), 1)});
  });
}

}  // namespace opdiff::kernels
