// What the four pooling ops share: their windows, and the loop over them.
#pragma once

#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/resampling/resample.hpp"

namespace opdiff::kernels {

struct PoolAxis {
  bool adaptive = false;
  Index kernel = 1, padding = 0;
  Divisor input, output, stride, dilation;

  /// The input's elements under an output, `dilation` apart. The count may be 0 or less.
  OPDIFF_HD Span window(Index at) const {
    if (adaptive) return proportional(at, input.value(), output);
    const Index start = at * stride.value() - padding;
    const Index skipped = start < 0 ? dilation.divide(-start - 1) + 1 : 0;
    const Index reached = lesser(kernel, dilation.divide(input.value() - 1 - start) + 1);
    return {start + skipped * dilation.value(), reached - skipped};
  }

  /// The outputs whose windows hold an element of the input, without dilation.
  OPDIFF_HD Span holders(Index at) const {
    if (adaptive) return proportional(at, output.value(), input);
    const Index first = at + padding < kernel ? 0 : stride.divide(at + padding - kernel) + 1;
    return {first, lesser(stride.divide(at + padding) + 1, output.value()) - first};
  }

  /// The whole numbers that [at, at + 1) touches once it is scaled by `above / below`.
  static OPDIFF_HD Span proportional(Index at, Index above, const Divisor& below) {
    if (above == 0) return {0, 0};
    const Index first = below.divide(at * above);
    return {first, below.divide((at + 1) * above - 1) + 1 - first};
  }
};

/// A window: offsets in the input and the output, and the output's coordinates.
using PoolRow = Offsets<5>;
/// A step of a reduction over windows: the same, and the tap's coordinates.
using PoolStep = Offsets<8>;

/// One window, as a reducer keeps it in its state.
struct PoolWindow {
  Index shift;  ///< From a step's offset in the input to that of the element under its tap.
  std::array<Index, kVolumeAxes> count;

  OPDIFF_HD bool holds(const PoolStep& at) const { return at[5] < count[0] && at[6] < count[1] && at[7] < count[2]; }
};

struct PoolWindows {
  std::array<PoolAxis, kVolumeAxes> axes;
  std::array<Index, kVolumeAxes> strides;  ///< The input's.
  std::array<Index, kVolumeAxes> origin;   ///< Where the steps' coordinates start.

  template <std::size_t N>
  OPDIFF_HD PoolWindow at(const Offsets<N>& row) const {
    PoolWindow window{};
    OPDIFF_UNROLL
    for (int axis = 0; axis < kVolumeAxes; ++axis) {
      const Span span = axes[axis].window(origin[axis] + row[2 + axis]);
      window.shift += (span.first - row[2 + axis]) * strides[axis];
      window.count[axis] = span.count;
    }
    return window;
  }

  /// Calls `use(offset, place)` for each tap of a window that is in the input, in order. `offset` counts from the
  /// row's, and `place` is the tap's distance from the first, by `place_strides`.
  template <class Use>
  OPDIFF_HD void each_tap(const PoolWindow& window, const std::array<Index, kVolumeAxes>& place_strides,
                          const Use& use) const {
    const auto far = [&](int axis, Index taps) { return taps * axes[axis].dilation.value(); };
    const Index step = far(2, strides[2]);
    const Index place_step = far(2, place_strides[2]);
    OPDIFF_ROLLED
    for (Index z = 0; z < window.count[0]; ++z) {
      OPDIFF_ROLLED
      for (Index y = 0; y < window.count[1]; ++y) {
        Index offset = window.shift + far(0, z) * strides[0] + far(1, y) * strides[1];
        Index place = far(0, z) * place_strides[0] + far(1, y) * place_strides[1];
        OPDIFF_ROLLED
        for (Index x = 0; x < window.count[2]; ++x, offset += step, place += place_step) use(offset, place);
      }
    }
  }
};

/// Reads and validates the arguments. An op with `output_size` is adaptive.
struct Pool {
  explicit Pool(const Context& context);

  Tensor volumes(const Tensor& tensor) const { return as_volumes(tensor, spatial_axes); }

  /// Reduces the windows of a box of the output into `to`, which has the box's shape. `make(windows, input)` gives
  /// a reducer for the box's batches and channels of the input, which is also a body that takes small windows whole.
  template <class Make>
  void reduce_windows(const Context& context, const Tensor& to, const Box& box, const Make& make) const {
    const Tensor part = input.slice(volumes_of(box, input.shape));
    const PoolWindows windows{
        axes, {part.strides[2], part.strides[3], part.strides[4]}, {box.start[2], box.start[3], box.start[4]}};
    constexpr Index kMostTapsInStep = kIsGpu ? 32 : 1024;
    if (const Index taps = element_count(most_taps); taps <= kMostTapsInStep) {
      const Sizes strides[] = {part.strides, to.strides, coordinate(5, 2), coordinate(5, 3), coordinate(5, 4)};
      return for_each(context, walk(box.size, strides, Order::kMemory), make(windows, part), {4 * taps});
    }
    Sizes steps = part.strides;
    for (int axis = 0; axis < kVolumeAxes; ++axis) steps.push_back(windows.strides[axis] * axes[axis].dilation.value());
    const auto along = [](Index axis) { return coordinate(8, axis); };
    reduce(context, join(box.size, most_taps), {5, 6, 7},
           {steps, join(to.strides, {0, 0, 0}), along(2), along(3), along(4), along(5), along(6), along(7)},
           make(windows, part), 4);
  }

  Index spatial_axes;
  Tensor input;  ///< As volumes.
  Sizes output_shape;
  Sizes most_taps{1, 1, 1};
  std::array<PoolAxis, kVolumeAxes> axes;
};

}  // namespace opdiff::kernels
