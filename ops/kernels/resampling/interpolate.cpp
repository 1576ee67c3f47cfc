// Coordinates are doubles for every dtype: a float cannot tell the pixels of a long axis apart.
#include "ops/arguments/resampling.hpp"
#include "ops/kernels/resampling/resample.hpp"

namespace opdiff::kernels::interpolate {
namespace {

// The output pixel x lies at (x + shift) * above / below in the input. Dividing last keeps whole numbers whole.
struct Nearest {
  Index size = 1;
  double shift = 0, above = 1, below = 1;

  OPDIFF_HD OneTap taps(Index output) const {
    if (above == below) return {output};
    return {lesser(static_cast<Index>((static_cast<double>(output) + shift) * above / below), size - 1)};
  }
};

struct Neighbours {
  Index first, last_pixel, taps;
  double fraction;

  OPDIFF_HD Index count() const { return taps; }
  OPDIFF_HD Index index(Index tap) const { return lesser(greater(first + tap, 0), last_pixel); }
  template <class A>
  OPDIFF_HD A weight(Index tap) const {
    const auto t = static_cast<A>(fraction);
    if (taps < 4) return tap == 0 ? 1 - t : t;
    // Keys' cubic with a = -3/4, factored, and symmetric about the middle of the four taps.
    const A near = tap < 2 ? t : 1 - t;
    const A far = 1 - near;
    return tap == 0 || tap == 3 ? A(-0.75) * near * far * far : far * (1 + near - A(1.25) * near * near);
  }
};

// The output pixel x lies at x * step + origin in the input.
struct Blend {
  Index size = 1;
  Index count = 1;  // Of taps.
  double step = 1, origin = 0;

  OPDIFF_HD Neighbours taps(Index output) const {
    if (count == 1) return {output, size - 1, 1, 0};
    double place = static_cast<double>(output) * step + origin;
    if (count == 2 && place < 0) place = 0;
    const Index below = static_cast<Index>(place) - (place < 0 ? 1 : 0);  // No place is as low as -1.
    return {below + 1 - count / 2, size - 1, count, place - static_cast<double>(below)};
  }
};

struct Interpolation : arguments::Interpolation {
  explicit Interpolation(const Context& context)
      : arguments::Interpolation(context), input(context.input("input")), axes(input.rank() - 2) {
    for (Index axis = 0; axis < axes; ++axis) place(axis, factors[axis]);
  }

  void place(Index axis, double factor) {
    const Index size = input.shape[2 + axis];
    const auto from = static_cast<double>(size);
    const auto to = static_cast<double>(output_shape[2 + axis]);
    const Index slot = kVolumeAxes - axes + axis;
    picks[slot] = {size, mode == "nearest" ? 0 : 0.5, factor > 0 ? 1 : from, factor > 0 ? factor : to};
    const double step = aligned ? (to > 1 ? (from - 1) / (to - 1) : 0) : picks[slot].above / picks[slot].below;
    const Index taps = mode == "bicubic" ? 4 : from == to ? 1 : 2;
    blend[slot] = {size, taps, step, aligned ? 0 : (step - 1) / 2};
  }

  Tensor input;
  Index axes;
  std::array<Nearest, kVolumeAxes> picks;
  std::array<Blend, kVolumeAxes> blend;
};

void forward(const Context& context) {
  const Interpolation op(context);
  const Tensor output = as_volumes(context.output("output", op.output_shape), op.axes);
  if (op.nearest) return resample(context, op.picks, output, as_volumes(op.input, op.axes));
  resample(context, op.blend, output, as_volumes(op.input, op.axes));
}

void backward(const Context& context) {
  const Interpolation op(context);
  const Tensor upstream = as_volumes(context.grad_output(op.output_shape), op.axes);
  const Tensor gradient = as_volumes(context.gradient("input"), op.axes);
  if (op.nearest) return resample_back(context, op.picks, gradient, upstream);
  resample_back(context, op.blend, gradient, upstream);
}

const Registration kInterpolate("interpolate", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::interpolate
