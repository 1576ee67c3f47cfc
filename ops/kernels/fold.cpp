// From columns back to their image.
#include "ops/kernels/columns.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {
namespace {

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
  static constexpr int kFirstCoordinate = 2;
  T* image;
  const T* columns;
  Copies depth, height, width;
  bool adds;

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto held = load_or(adds ? image : nullptr, at, 0, 0);
    Acc<T> sums[kStepsIn<At>] = {};
    each_copy(first_of(at)[2], first_of(at)[3], first_of(at)[4], [&](Index offset) OPDIFF_INLINE {
      const auto copies = load(columns + offset, at, 1);
      unrolled<kStepsIn<At>>([&](int i) { sums[i] += copies[i]; });
    });
    store(image, at, 0, [&](int i) { return held[i] + sums[i]; });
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

  template <class Use>
  OPDIFF_HD void each_copy(Index z, Index y, Index x, const Use& use) const {
    const Index x_begin = width.begin(x), x_end = width.end(x);
    if (x_begin >= x_end) return;  // As for most pixels, where the stride is longer than the window.
    const Index y_begin = height.begin(y), y_end = height.end(y), z_end = depth.end(z);
    for (Index i = depth.begin(z); i < z_end; ++i) {
      const Index plane = depth.offset(z, i);
      for (Index j = y_begin; plane >= 0 && j < y_end; ++j) {
        const Index line = height.offset(y, j);
        OPDIFF_ROLLED
        for (Index k = x_begin; line >= 0 && k < x_end; ++k) {
          const Index place = width.offset(x, k);
          if (place >= 0) use(plane + line + place);
        }
      }
    }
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
