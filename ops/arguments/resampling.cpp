#include "ops/arguments/resampling.hpp"

namespace opdiff::arguments {

Interpolation::Interpolation(const Call& call)
    : mode(call.text("mode")),
      nearest(mode == "nearest" || mode == "nearest-exact"),
      aligned(is_set(call, "align_corners")),
      output_shape(shape_of(call, "input")) {
  const Index axes = std::ssize(output_shape) - 2;
  require(1 <= axes && axes <= 3, "input needs a batch, channels and 1 to 3 spatial axes");
  require(element_count(sizes_from(output_shape, 1)) > 0, "only the batch may be empty");
  require(call.has_attr("size") != call.has_attr("scale_factor"), "give one of size and scale_factor");
  constexpr std::string_view kLinear[] = {"linear", "bilinear", "trilinear"};
  require(nearest || mode == kLinear[axes - 1] || (mode == "bicubic" && axes == 2),
          "mode does not suit the input's rank");
  require(!nearest || !call.has_attr("align_corners"), "nearest takes no align_corners");
  const bool recompute = is_set(call, "recompute_scale_factor");
  require(!recompute || !call.has_attr("size"), "recompute_scale_factor needs scale_factor");
  factors.resize(axes, 0);
  if (call.has_attr("size")) {
    const Sizes sizes = call.per_axis("size", axes);
    require(std::ranges::min(sizes) > 0, "size must be positive");
    std::ranges::copy(sizes, output_shape.begin() + 2);
    return;
  }
  const std::vector<double> given = call.reals("scale_factor");
  require(given.size() == 1 || std::ssize(given) == axes, "scale_factor needs one value, or one for each spatial axis");
  for (Index axis = 0; axis < axes; ++axis) {
    const double factor = given[given.size() == 1 ? 0 : axis];
    const double scaled = static_cast<double>(output_shape[2 + axis]) * factor;
    require(scaled >= 1 && scaled < 0x1p62, "scale_factor leaves no pixel, or too many");
    output_shape[2 + axis] = static_cast<Index>(scaled);
    if (!recompute) factors[axis] = factor;
  }
}

Sizes affine_grid_shape(const Call& call) {
  const Sizes size = call.integers("size");
  const Index axes = std::ssize(size) - 2;
  require(axes == 2 || axes == 3, "size must be [N, C, H, W] or [N, C, D, H, W]");
  require(std::ranges::min(size) > 0, "size must be positive");
  require(shape_of(call, "theta") == Sizes{size[0], axes, axes + 1},
          "theta must be [N, 2, 3], or [N, 3, 4] for volumes");
  return join(join({size[0]}, sizes_from(size, 2)), {axes});
}

Sizes grid_sample_shape(const Call& call) {
  const Sizes input = shape_of(call, "input");
  const Sizes grid = shape_of(call, "grid");
  require(input.size() == 4 || input.size() == 5, "input must have 2 or 3 spatial axes");
  require(grid.size() == input.size() && grid.back() == std::ssize(input) - 2,
          "grid must hold one coordinate for each spatial axis");
  require(grid[0] == input[0], "input and grid must have the same batch size");
  require(element_count(sizes_from(input, 2)) > 0, "a spatial axis of the input is empty");
  const std::string_view padding = call.text("padding_mode");
  require(call.text("mode") == "bilinear" || call.text("mode") == "nearest", "mode must be bilinear or nearest");
  require(padding == "zeros" || padding == "border" || padding == "reflection",
          "padding_mode must be zeros, border or reflection");
  return join({input[0], input[1]}, sizes_between(grid, 1, -1));
}

Sizes spatial_transformer_shape(const Call& call) {
  const Sizes input = shape_of(call, "input");
  const Sizes theta = shape_of(call, "theta");
  require(input.size() == 4 && element_count(input) > 0, "input must be [N, C, H, W], and not empty");
  require(theta == Sizes{input[0], 2, 3} || theta == Sizes{input[0], 6}, "theta must be [N, 2, 3] or [N, 6]");
  const Sizes size = call.per_axis("output_size", 2);
  require(std::ranges::min(size) > 0, "output_size must be positive");
  return join({input[0], input[1]}, size);
}

}  // namespace opdiff::arguments
