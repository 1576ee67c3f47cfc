#include "ops/kernels/columns.hpp"

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {
namespace {

template <class Column, class T>
struct Unfold {
  Column* columns;
  const T* image;
  Index corner;  ///< The offset of the box's first pixel, which may lie in the padding.
  Index first[3], size[3];

  OPDIFF_HD void operator()(const Offsets<5>& at) const {
    const auto [to, from, z, y, x] = at;
    const bool inside = within(first[0] + z, size[0]) && within(first[1] + y, size[1]) && within(first[2] + x, size[2]);
    columns[to] = inside ? Column(image[corner + from]) : Column(0.0F);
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

/// Solves pixel = tap * dilation + position * stride on one axis. It tries each value of the unknown with the coarser
/// step, so that few tries fail.
struct Copies {
  struct Unknown {
    Divisor step;
    Index count, stride;
  };
  Unknown coarse, fine;
  Index shift;

  OPDIFF_HD Index begin(Index pixel) const {
    const Index excess = pixel + shift - (fine.count - 1) * fine.step.value();
    return excess <= 0 ? 0 : coarse.step.divide(excess - 1) + 1;
  }
  OPDIFF_HD Index end(Index pixel) const {
    return pixel + shift < 0 ? 0 : lesser(coarse.step.divide(pixel + shift) + 1, coarse.count);
  }
  /// In the columns, or -1 if that try fails.
  OPDIFF_HD Index offset(Index pixel, Index attempt) const {
    const Index rest = pixel + shift - attempt * coarse.step.value();
    const Index steps = fine.step.divide(rest);
    return steps * fine.step.value() == rest ? attempt * coarse.stride + steps * fine.stride : -1;
  }
};

template <class T>
struct SumCopies {
  T* image;
  const T* columns;
  Copies depth, height, width;
  bool adds;

  OPDIFF_HD void operator()(const Offsets<5>& at) const {
    const auto [to, from, z, y, x] = at;
    const Acc<T> sum = total(from, z, y, x);
    image[to] = T(adds ? image[to] + sum : sum);
  }

  /// Along a row of the image, each row of the columns that reaches it is added whole.
  bool line(auto lanes, const Offsets<5>& at, const Offsets<5>& pace, Index count) const requires Hastened<T> {
    constexpr Index kLongest = 512;
    if (pace[1] != 0 || pace[2] != 0 || pace[3] != 0 || pace[4] != 1) return false;
    Acc<T> sums[kLongest];
    for (Index done = 0; done < count; done += kLongest) {
      const Index length = lesser(kLongest, count - done);
      lanes.each(length, [&](Index i) { sums[i] = 0; });
      for (Index i = depth.begin(at[2]); i < depth.end(at[2]); ++i) {
        const Index plane = depth.offset(at[2], i);
        for (Index j = height.begin(at[3]); plane >= 0 && j < height.end(at[3]); ++j) {
          const Index row = height.offset(at[3], j);
          if (row >= 0) add_row(lanes, columns + at[1] + plane + row, at[4] + done, length, sums);
        }
      }
      T* const to = image + at[0] + done * pace[0];
      lanes.each(length, [&](Index i) { to[i * pace[0]] = T(adds ? to[i * pace[0]] + sums[i] : sums[i]); });
    }
    return true;
  }

  void add_row(auto lanes, const T* row, Index x, Index length, Acc<T>* sums) const {
    // The inner loop takes the unknown that has more values.
    const bool coarse_inside = width.coarse.count > width.fine.count;
    const Copies::Unknown& inner = coarse_inside ? width.coarse : width.fine;
    const Copies::Unknown& outer = coarse_inside ? width.fine : width.coarse;
    const Index step = inner.step.value();
    for (Index k = 0; k < outer.count; ++k) {
      const Index place = k * outer.step.value() - width.shift - x;  // In `sums`, of the inner unknown's first value.
      if (place >= length) break;
      const Index begin = place < 0 ? inner.step.divide(-place - 1) + 1 : 0;
      const Index end = lesser(inner.step.divide(length - 1 - place) + 1, inner.count);
      lanes.each(end - begin, [&](Index i) {
        sums[place + (begin + i) * step] += row[k * outer.stride + (begin + i) * inner.stride];
      });
    }
  }

  OPDIFF_HD Acc<T> total(Index from, Index z, Index y, Index x) const {
    const Index x_begin = width.begin(x), x_end = width.end(x);
    if (x_begin >= x_end) return 0;  // As for most pixels, where the stride is longer than the window.
    const Index y_begin = height.begin(y), y_end = height.end(y), z_end = depth.end(z);
    Acc<T> sum = 0;
    for (Index i = depth.begin(z); i < z_end; ++i) {
      const Index plane = depth.offset(z, i);
      for (Index j = y_begin; plane >= 0 && j < y_end; ++j) {
        const Index line = height.offset(y, j);
        for (Index k = x_begin; line >= 0 && k < x_end; ++k) {
          const Index place = width.offset(x, k);
          if (place >= 0) sum += columns[from + plane + line + place];
        }
      }
    }
    return sum;
  }
};

Copies copies_on(Index axis, const Window& window, const Tensor& columns, const Fold& fold) {
  const Index dilation = window.dilation[axis];
  const Index stride = window.stride[axis];
  const Copies::Unknown tap{Divisor(dilation), columns.shape[kTap + axis], columns.strides[kTap + axis]};
  const Copies::Unknown position{Divisor(stride), columns.shape[kPosition + axis], columns.strides[kPosition + axis]};
  const Index shift = fold.first_pixel[axis] + window.padding[axis] - fold.first_tap[axis] * dilation -
                      fold.first_position[axis] * stride;
  return stride > dilation ? Copies{position, tap, shift} : Copies{tap, position, shift};
}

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
