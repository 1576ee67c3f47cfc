// pad: adds a border to the last axes, or with a negative width cuts one off.
#include "harness/definition/op.hpp"

namespace opdiff {
namespace {

enum class PadMode { constant, reflect, replicate, circular };

struct PaddedAxis {
  PadMode mode;
  std::int64_t size;
  std::int64_t before = 0;
  std::int64_t after = 0;

  std::int64_t padded() const { return checked_sum(checked_sum(size, before), after); }
  // What negative widths leave of the input. A circular border repeats that alone.
  std::int64_t first_kept() const { return std::max<std::int64_t>(-before, 0); }
  std::int64_t kept() const { return size + std::min<std::int64_t>(before, 0) + std::min<std::int64_t>(after, 0); }

  // The input index that an output copies, or -1 for the constant.
  std::int64_t source(std::int64_t output) const {
    const std::int64_t index = output - before;
    if (0 <= index && index < size) return index;
    if (mode == PadMode::reflect) return index < 0 ? -index : 2 * (size - 1) - index;
    if (mode == PadMode::replicate) return index < 0 ? 0 : size - 1;
    if (mode == PadMode::circular) return index < 0 ? index + kept() : index - kept();
    return -1;
  }

  // The outputs that copy an input index, in rising order.
  std::vector<std::int64_t> copies(std::int64_t index) const {
    std::vector<std::int64_t> outputs;
    const auto consider = [&](std::int64_t unpadded) {
      const std::int64_t output = unpadded + before;
      const bool is_new = outputs.empty() || outputs.back() < output;
      if (is_new && 0 <= output && output < padded() && source(output) == index) outputs.push_back(output);
    };
    if (mode == PadMode::replicate) {
      const std::int64_t last = index == size - 1 ? size - 1 + after : index;
      for (std::int64_t unpadded = index == 0 ? -before : index; unpadded <= last; ++unpadded) consider(unpadded);
    } else {
      consider(mode == PadMode::reflect ? -index : index - kept());
      consider(index);
      consider(mode == PadMode::reflect ? 2 * (size - 1) - index : index + kept());
    }
    return outputs;
  }

  double most_copies() const {
    if (mode == PadMode::constant || std::max(before, after) <= 0) return 1;
    return mode == PadMode::replicate ? 1.0 + std::max<double>(before, 0) + std::max<double>(after, 0) : 3;
  }

  void validate() const {
    const std::int64_t widest = std::max(before, after);
    if (mode == PadMode::constant || mode == PadMode::circular) {
      require(before >= -size && after >= -size && kept() >= 0, "widths of {} and {} cut more than an axis of {} has",
              before, after, size);
    } else {
      require(padded() > 0, "widths of {} and {} leave nothing of an axis of {}", before, after, size);
    }
    require(mode != PadMode::reflect || widest < size, "an axis of {} is too short to reflect {}", size, widest);
    require(mode != PadMode::circular || widest <= kept(), "{} elements are too few to wrap {} around", kept(), widest);
  }
};

std::vector<PaddedAxis> padded_axes_of(const Problem& problem, const Dims& shape) {
  const std::string& name = problem.text("mode");
  const PadMode mode = name == "constant"    ? PadMode::constant
                       : name == "reflect"   ? PadMode::reflect
                       : name == "replicate" ? PadMode::replicate
                                             : PadMode::circular;
  const std::vector<std::int64_t>& widths = problem.integers("pad");
  const std::int64_t pairs = std::ssize(widths) / 2;
  require(widths.size() % 2 == 0 && pairs <= shape.rank(),
          "\"pad\" has {} values, but needs two for each padded axis of {}", widths.size(), shape);
  if (mode != PadMode::constant) {
    const int leading = shape.rank() - static_cast<int>(pairs);
    require(1 <= pairs && pairs <= 3 && 1 <= leading && leading <= 2,
            "the mode \"{}\" pads 1 to 3 axes that follow 1 or 2 others, not {} of {}", name, pairs, shape);
    require(mode == PadMode::circular || element_count(shape.from(leading - 1)) > 0,
            "the mode \"{}\" allows only an empty batch, not {}", name, shape);
    require(!problem.has("value") || problem.real("value") == 0, "the mode \"{}\" takes no \"value\"", name);
  }
  std::vector<PaddedAxis> axes;
  for (const std::int64_t size : shape) axes.push_back({mode, size});
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    PaddedAxis& axis = axes[shape.rank() - 1 - pair];
    axis.before = widths[2 * pair];
    axis.after = widths[2 * pair + 1];
    axis.validate();
  }
  return axes;
}

Sum sum_of_copies(const std::vector<PaddedAxis>& axes, const Tensor& grad, const Dims& at) {
  std::vector<std::vector<std::int64_t>> copies;
  Dims counts;
  for (const PaddedAxis& axis : axes) counts.push_back(std::ssize(copies.emplace_back(axis.copies(at[counts.rank()]))));
  Sum sum;
  for (Dims index : Indices(counts)) {
    for (int axis = 0; axis < index.rank(); ++axis) index[axis] = copies[axis][index[axis]];
    sum.add(grad(index));
  }
  return sum;
}

void define_pad(Problem& problem) {
  const Tensor input = problem.input("input");
  const std::vector<PaddedAxis> axes = padded_axes_of(problem, input.shape());
  const double value = problem.has("value") ? problem.real("value") : 0;
  Dims shape;
  double copies = 1;
  for (const PaddedAxis& axis : axes) {
    shape.push_back(axis.padded());
    copies *= axis.most_copies();
  }
  problem.output(shape, by_element(1, [=](Dims at) -> Num {
                   for (int axis = 0; axis < at.rank(); ++axis) {
                     at[axis] = axes[axis].source(at[axis]);
                     if (at[axis] < 0) return value;
                   }
                   return input(at);
                 }));
  const Tensor grad = problem.upstream();
  problem.gradient(input, by_element(8 * copies, [=](const Dims& at) { return sum_of_copies(axes, grad, at); }));
}

void draw_pad(Draw& draw) {
  const std::string mode = draw.pick({"constant", "reflect", "replicate", "circular"});
  const int axes = static_cast<int>(draw.between(1, 3));
  Dims shape = draw.sizes(static_cast<int>(draw.between(mode == "constant" ? 0 : 1, 2)), 4);
  if (shape.rank() == 2 && draw.chance(0.03)) shape[0] = 0;
  shape = concat(shape, draw.sizes(axes, axes == 1 ? 130 : 24 / axes));
  const std::int64_t least = draw.chance(0.25) ? -2 : 0;
  std::vector<std::int64_t> widths;
  for (int side = 0; side < 2 * axes; ++side) {
    const std::int64_t most = mode == "constant" || mode == "replicate" ? 5 : shape[-1 - side / 2];
    widths.push_back(draw.between(least, mode == "reflect" ? most - 1 : most));
  }
  draw.input("input", shape);
  draw.attr("pad", widths);
  draw.attr("mode", mode);
  if (mode == "constant" && draw.chance(0.5)) draw.attr("value", draw.real(-3, 3));
}

const Registered pad(
    {.name = "pad",
     .summary = "Adds a constant, reflected, replicated or circular border; the widths start at the last axis.",
     .inputs = {input::real("input")},
     .attrs = {attr::integers("pad"),
               attr::text("mode", {"constant", "reflect", "replicate", "circular"}).or_else("constant"),
               attr::real("value").optional()},
     .define = define_pad,
     .draw = draw_pad});

}  // namespace
}  // namespace opdiff
