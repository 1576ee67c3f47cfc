// interpolate: resizes 1 to 3 axes. Each is resampled on its own, so a pixel's weight is the product of its axes'.
#include "harness/definition/op.hpp"
#include "reference/resampling/resampling.hpp"

namespace opdiff {
namespace {

using Axes = std::vector<ResampledAxis>;
using Mode = ResampledAxis::Mode;

// Visits each way to take one of `choices(axis, pixel)` along every axis, at the pixel `at`.
template <class Choices, class Visit>
void for_each_combination(const Axes& axes, const Dims& at, Choices choices, Visit visit) {
  std::vector<decltype((axes[0].*choices)(0))> lists;
  Dims counts;
  for (const ResampledAxis& axis : axes) {
    lists.push_back((axis.*choices)(at[2 + counts.rank()]));
    counts.push_back(std::ssize(lists.back()));
  }
  for (const Dims& which : Indices(counts)) visit([&](int axis) { return lists[axis][which[axis]]; });
}

// The sum of `from` over the taps that `choices` gives.
template <class Choices>
Num blend(const Axes& axes, const Tensor& from, const Dims& at, Choices choices) {
  Sum sum;
  bool too_large = false;
  for_each_combination(axes, at, choices, [&](const auto& tap) {
    Dims index = at.with(2, tap(0).index);
    // Separable kernels make a table of each axis's weights first.
    Num weight = staged(tap(0).weight);
    for (int axis = 1; axis < std::ssize(axes); ++axis) {
      index[2 + axis] = tap(axis).index;
      weight = weight * staged(tap(axis).weight);
    }
    const Num x = from(index);
    // Kernels that blend an axis at a time, or as a + t * (b - a), overflow and meet infinities in other places.
    too_large = too_large || std::abs(x.value) > current_arithmetic.largest / 4;
    if (std::abs(weight.value) <= weight.bound && !x.is_finite()) return sum.add_zero_times(x);
    sum.add_independent(x * weight, x);
  });
  return too_large ? Num::undecidable() : sum.total();
}

void put_output(const Axes& axes, const Tensor& input, const Dims& at, Slice& slice) {
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (!axes[axis].is_decidable(at[2 + axis])) return slice.put(at, Num::undecidable());
  }
  if (!axes[0].is_nearest()) return slice.put(at, blend(axes, input, at, &ResampledAxis::taps));
  for_each_combination(axes, at, &ResampledAxis::sources, [&](const auto& source) {
    Dims index = at;
    for (int axis = 0; axis < std::ssize(axes); ++axis) index[2 + axis] = source(axis);
    slice.put(at, input(index));
  });
}

void put_gradient(const Axes& axes, const Tensor& grad, const Dims& at, Slice& slice) {
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (!axes[axis].is_decidable(axes[axis].last_reader(at[2 + axis]))) return slice.put(at, Num::undecidable());
  }
  if (!axes[0].is_nearest()) return slice.put(at, blend(axes, grad, at, &ResampledAxis::readers));
  for_each_combination(axes, at, &ResampledAxis::copiers, [&](const auto& range) {
    Dims counts;
    for (int axis = 0; axis < std::ssize(axes); ++axis) counts.push_back(range(axis).end - range(axis).first);
    Sum sum;
    for (Dims pixel : Indices(counts)) {
      for (int axis = 0; axis < pixel.rank(); ++axis) pixel[axis] += range(axis).first;
      sum.add(grad(at[0], at[1], pixel));
    }
    slice.put(at, sum);
  });
}

Mode mode_of(const Problem& problem, int axes) {
  const std::string& name = problem.text("mode");
  if (name.starts_with("nearest")) {
    require(!problem.has("align_corners"), "\"align_corners\" does not apply to the mode \"{}\"", name);
    return name == "nearest" ? Mode::nearest : Mode::nearest_exact;
  }
  const int needed = name == "linear" ? 1 : name == "trilinear" ? 3 : 2;
  require(axes == needed, "the mode \"{}\" needs an input of rank {}, not {}", name, needed + 2, axes + 2);
  return name == "bicubic" ? Mode::cubic : Mode::linear;
}

Axes axes_of(const Problem& problem, const Dims& pixels) {
  require(problem.has("size") != problem.has("scale_factor"), "give either \"size\" or \"scale_factor\"");
  const bool recompute = problem.has("recompute_scale_factor") && problem.flag("recompute_scale_factor");
  require(!recompute || !problem.has("size"), "\"recompute_scale_factor\" does not apply to \"size\"");
  const Mode mode = mode_of(problem, pixels.rank());
  Axes axes;
  for (int axis = 0; axis < pixels.rank(); ++axis) {
    ResampledAxis& added = axes.emplace_back(
        ResampledAxis{mode, problem.has("align_corners") && problem.flag("align_corners"), pixels[axis], 0, {}});
    if (problem.has("size")) {
      added.output = problem.per_axis("size", pixels.rank(), 1)[axis];
      continue;
    }
    const std::vector<double>& factors = problem.reals("scale_factor");
    require(factors.size() == 1 || std::ssize(factors) == pixels.rank(),
            "\"scale_factor\" has {} values, but needs 1 or {}", factors.size(), pixels.rank());
    const double factor = factors[factors.size() == 1 ? 0 : axis];
    const double size = std::floor(static_cast<double>(pixels[axis]) * factor);
    require(1 <= size && size < 0x1p62, "a scale of {} turns an axis of {} into one of {}", factor, pixels[axis], size);
    added.output = static_cast<std::int64_t>(size);
    if (!recompute) added.factor = factor;
  }
  return axes;
}

void define_interpolate(Problem& problem) {
  const Tensor input = problem.input("input");
  require(3 <= input.rank() && input.rank() <= 5 && element_count(input.shape().from(1)) > 0,
          "the input is {}, but needs a batch axis, channels, and 1 to 3 axes with pixels", input.shape());
  const Axes axes = axes_of(problem, input.shape().from(2));
  // Placing a pixel on an axis takes about as long as this many terms.
  constexpr double kPlacing = 32;
  const double taps = axes[0].is_nearest() ? 1 : axes[0].mode == Mode::linear ? 2 : 4;
  Dims shape = input.shape().part(0, 2);
  double readers = 1;
  double placed = 0;
  for (const ResampledAxis& axis : axes) {
    shape.push_back(axis.output);
    const double along = taps * (static_cast<double>(axis.output) / axis.input + 1);
    readers *= along;
    placed += (axis.is_nearest() ? 0 : along) + std::log2(axis.output + 1);
  }
  problem.output(shape, by_slice({}, std::pow(taps, axes.size()) + kPlacing * axes.size(),
                                 [=](const Dims& at, Slice& slice) { put_output(axes, input, at, slice); }));
  const Tensor grad = problem.upstream();
  problem.gradient(input, by_slice({}, readers + kPlacing * placed,
                                   [=](const Dims& at, Slice& slice) { put_gradient(axes, grad, at, slice); }));
}

void draw_interpolate(Draw& draw) {
  const int axes = static_cast<int>(draw.between(1, 3));
  const std::int64_t batch = draw.size_or_zero(2);
  const std::int64_t channels = draw.size(5);
  const std::int64_t most = axes == 1 ? 130 : axes == 2 ? 14 : 6;
  const Dims pixels = draw.sizes(axes, most);
  draw.input("input", concat(batch, channels, pixels));
  if (draw.chance(0.35)) {
    draw.attr("mode", draw.chance(0.7) ? "nearest" : "nearest-exact");
  } else {
    draw.attr("mode", axes == 1 ? "linear" : axes == 3 ? "trilinear" : draw.pick({"bilinear", "bicubic"}));
    if (draw.chance(0.7)) draw.attr("align_corners", draw.chance(0.6));
  }
  if (draw.chance(0.5)) return draw.attr("size", draw.sizes(axes, most));
  std::vector<double> factors;
  for (const std::int64_t size : pixels) {
    const double factor = draw.chance(0.5) ? draw.pick({0.5, 1.5, 2.0, 3.0}) : draw.real(0.3, 2.8);
    // Where the size stays or doubles, some of PyTorch's kernels use the factor and others the ratio of the sizes.
    const double ratio = std::floor(size * factor) / size;
    factors.push_back(ratio == 1 || ratio == 2 ? ratio : factor);
  }
  draw.attr("scale_factor", factors);
  if (draw.chance(0.15)) draw.attr("recompute_scale_factor", true);
}

const Registered interpolate(
    {.name = "interpolate",
     .summary = "Resizes 1 to 3 axes, to a size or by a factor: nearest, linear or bicubic.",
     .inputs = {input::real("input")},
     .attrs = {attr::integers("size").optional(), attr::reals("scale_factor").optional(),
               attr::text("mode", {"nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic"})
                   .or_else("nearest"),
               attr::flag("align_corners").optional(), attr::flag("recompute_scale_factor").optional()},
     .define = define_interpolate,
     .draw = draw_interpolate});

}  // namespace
}  // namespace opdiff
