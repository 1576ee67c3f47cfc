#include "ops/kernels/columns.hpp"

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {
namespace {

template <class Column, class T>
struct Unfold {
  static constexpr int kFirstCoordinate = 2;
  Column* columns;
  const T* image;
  Index corner;  ///< The offset of the box's first pixel, which may lie in the padding.
  Index first[3], size[3];

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto [to, from, z, y, x] = first_of(at);
    const bool inside = within(first[0] + z, size[0]) && within(first[1] + y, size[1]) && within(first[2] + x, size[2]);
    const auto pixels = load_or(inside ? image + corner : nullptr, at, 1, 0);
    store(columns, at, 0, [&](int i) { return pixels[i]; });
  }

  /// Along a row of the image, the pixels come between two stretches of padding.
  bool line(auto lanes, const Offsets<5>& at, const Offsets<5>& pace, Index count) const requires Hastened<T> {
    if (pace[0] != 1 || pace[2] != 0 || pace[3] != 0 || pace[4] <= 0) return false;
    const auto steps_below = [&](Index pixel) {
      const Index distance = greater(pixel - first[2] - at[4], 0);
      return lesser(pace[4] == 1 ? distance : ceil_div(distance, pace[4]), count);
    };
    const bool inside = within(first[0] + at[2], size[0]) && within(first[1] + at[3], size[1]);
    const Index begin = inside ? steps_below(0) : count;
    const Index end = inside ? steps_below(size[2]) : count;
    Column* const to = columns + at[0];
    for (Index i = 0; i < begin; ++i) to[i] = Column(0.0F);
    lanes.each(end - begin, [&](Index i) { to[begin + i] = Column(image[corner + at[1] + (begin + i) * pace[1]]); });
    for (Index i = end; i < count; ++i) to[i] = Column(0.0F);
    return true;
  }
};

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
    (same(columns.dtype, image.dtype) ? unfold<T, T> : unfold<Acc<T>, T>)(context, window, image, columns, box);
  });
}

}  // namespace opdiff::kernels
