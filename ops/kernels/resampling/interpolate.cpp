// Coordinates are doubles for every dtype: a float cannot tell the pixels of a long axis apart.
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

struct Interpolation {
  explicit Interpolation(const Context& context)
      : input(context.input("input")), axes(input.rank() - 2), mode(context.text("mode")), output_shape(input.shape) {
    require(1 <= axes && axes <= kVolumeAxes, "input must have 1 to 3 spatial axes");
    require(element_count(pick(input.shape, axis_range(1, input.rank()))) > 0, "only the batch may be empty");
    require(context.has_attr("size") != context.has_attr("scale_factor"), "give one of size and scale_factor");
    const char* const linear_names[] = {"linear", "bilinear", "trilinear"};
    require(is_nearest() || mode == linear_names[axes - 1] || (mode == "bicubic" && axes == 2),
            "mode does not suit the input's rank");
    require(!is_nearest() || !context.has_attr("align_corners"), "nearest takes no align_corners");
    const bool aligned = context.has_attr("align_corners") && context.flag("align_corners");
    const bool recompute = context.has_attr("recompute_scale_factor") && context.flag("recompute_scale_factor");
    require(!recompute || !context.has_attr("size"), "recompute_scale_factor needs scale_factor");
    for (Index axis = 0; axis < axes; ++axis) {
      const double factor = resize(context, axis);
      place(axis, recompute ? 0 : factor, aligned);
    }
  }

  bool is_nearest() const { return mode == "nearest" || mode == "nearest-exact"; }

  /// Sets the output's size on an axis, and returns the factor that gave it, or 0.
  double resize(const Context& context, Index axis) {
    Index& size = output_shape[2 + axis];
    if (context.has_attr("size")) {
      size = context.per_axis("size", axes)[axis];
      require(size > 0, "size must be positive");
      return 0;
    }
    const std::vector<double> factors = context.reals("scale_factor");
    require(factors.size() == 1 || std::ssize(factors) == axes, "scale_factor needs one value, or one for each axis");
    const double factor = factors[factors.size() == 1 ? 0 : axis];
    const double scaled = static_cast<double>(size) * factor;
    require(scaled >= 1 && scaled < 0x1p62, "scale_factor leaves no pixel, or too many");
    size = static_cast<Index>(scaled);
    return factor;
  }

  void place(Index axis, double factor, bool aligned) {
    const Index size = input.shape[2 + axis];
    const auto from = static_cast<double>(size);
    const auto to = static_cast<double>(output_shape[2 + axis]);
    const Index slot = kVolumeAxes - axes + axis;
    nearest[slot] = {size, mode == "nearest" ? 0 : 0.5, factor > 0 ? 1 : from, factor > 0 ? factor : to};
    const double step = aligned ? (to > 1 ? (from - 1) / (to - 1) : 0) : nearest[slot].above / nearest[slot].below;
    const Index taps = mode == "bicubic" ? 4 : from == to ? 1 : 2;
    blend[slot] = {size, taps, step, aligned ? 0 : (step - 1) / 2};
  }

  Tensor input;
  Index axes;
  std::string_view mode;
  Sizes output_shape;
  std::array<Nearest, kVolumeAxes> nearest;
  std::array<Blend, kVolumeAxes> blend;
};

void forward(const Context& context) {
  const Interpolation op(context);
  const Tensor output = as_volumes(context.output("output", op.output_shape), op.axes);
  if (op.is_nearest()) return resample(context, op.nearest, output, as_volumes(op.input, op.axes));
  resample(context, op.blend, output, as_volumes(op.input, op.axes));
}

void backward(const Context& context) {
  const Interpolation op(context);
  const Tensor upstream = as_volumes(context.grad_output(op.output_shape), op.axes);
  const Tensor gradient = as_volumes(context.gradient("input"), op.axes);
  if (op.is_nearest()) return resample_back(context, op.nearest, gradient, upstream);
  resample_back(context, op.blend, gradient, upstream);
}

const Registration kInterpolate("interpolate", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::interpolate
