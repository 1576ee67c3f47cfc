#include "ops/kernels/resampling/resample.hpp"

namespace opdiff::kernels::pad {
namespace {

// Past an end of the input, the index i becomes `turn * i + low`, or the same with `high`.
struct Border {
  Index size = 1, before = 0;
  Index turn = 0, low = 0, high = 0;

  OPDIFF_HD OneTap taps(Index output) const {
    const Index index = output - before;
    return {within(index, size) ? index : turn * index + (index < 0 ? low : high)};
  }
};

struct Padding {
  explicit Padding(const Context& context)
      : input(context.input("input")),
        mode(context.text("mode")),
        value(context.has_attr("value") ? context.real("value") : 0),
        output_shape(input.shape),
        in_input(whole(input.shape)),
        in_output(in_input) {
    const Sizes widths = context.integers("pad");
    axes = std::ssize(widths) / 2;
    require(widths.size() % 2 == 0 && axes <= input.rank(), "pad needs two widths for each padded axis");
    if (mode != "constant") {
      const Index others = input.rank() - axes;
      require(1 <= axes && axes <= kVolumeAxes && (others == 1 || others == 2), "mode does not suit the input's rank");
      require(mode == "circular" || element_count(pick(input.shape, axis_range(others - 1, input.rank()))) > 0,
              "only the batch may be empty");
      require(value == 0, "only a constant border has a value");
    }
    for (Index pair = 0; pair < axes; ++pair) add_axis(pair, widths[2 * pair], widths[2 * pair + 1]);
  }

  void add_axis(Index from_last, Index before, Index after) {
    const Index axis = input.rank() - 1 - from_last;
    const Index size = input.shape[axis];
    constexpr Index kWidest = Index{1} << 61;
    require(-kWidest < lesser(before, after) && greater(before, after) < kWidest, "a width is too large");
    const Index kept = size + lesser(before, 0) + lesser(after, 0);
    output_shape[axis] = size + before + after;
    in_input.start[axis] = greater(-before, 0);
    in_output.start[axis] = greater(before, 0);
    in_input.size[axis] = in_output.size[axis] = kept;
    if (mode == "constant") return require(kept >= 0, "negative widths cut more than there is");

    Border& border = borders[kVolumeAxes - 1 - from_last];
    if (mode == "circular") {
      require(kept >= 0 && greater(before, after) <= kept, "a circular border may wrap only once");
      border = {size, before, 1, kept, -kept};
      return;
    }
    require(output_shape[axis] > 0, "negative widths leave nothing");
    require(mode == "replicate" || mode == "reflect", "mode must be constant, reflect, replicate or circular");
    require(mode == "replicate" || greater(before, after) < size, "a reflected border must be shorter than the axis");
    border = mode == "reflect" ? Border{size, before, -1, 0, 2 * (size - 1)} : Border{size, before, 0, 0, size - 1};
  }

  Tensor input;
  std::string_view mode;
  double value;
  Index axes = 0;
  Sizes output_shape;
  Box in_input, in_output;  // What the two have in common.
  std::array<Border, kVolumeAxes> borders;
};

// Copies a box of `from` into one of `to`, and fills the slabs around it.
void frame(const Context& context, Tensor to, const Box& inside, Tensor from, const Box& taken, double value) {
  for (Index axis = 0; axis < to.rank(); ++axis) {
    const Index end = inside.start[axis] + inside.size[axis];
    fill(context, to.narrow(axis, 0, inside.start[axis]), value);
    fill(context, to.narrow(axis, end, to.shape[axis] - end), value);
    to = to.narrow(axis, inside.start[axis], inside.size[axis]);
    from = from.narrow(axis, taken.start[axis], taken.size[axis]);
  }
  copy(context, to, from);
}

void forward(const Context& context) {
  const Padding op(context);
  const Tensor output = context.output("output", op.output_shape);
  if (op.mode == "constant") return frame(context, output, op.in_output, op.input, op.in_input, op.value);
  resample(context, op.borders, as_volumes(output, op.axes), as_volumes(op.input, op.axes));
}

void backward(const Context& context) {
  const Padding op(context);
  const Tensor upstream = context.grad_output(op.output_shape);
  const Tensor gradient = context.gradient("input");
  if (op.mode == "constant") return frame(context, gradient, op.in_input, upstream, op.in_output, 0);
  resample_back(context, op.borders, as_volumes(gradient, op.axes), as_volumes(upstream, op.axes));
}

const Registration kPad("pad", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::pad
