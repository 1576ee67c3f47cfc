// grid_sample reads an image at the coordinates that a grid lists, and spatial_transformer at those of an affine map.
// sampler.hpp has the formula.
#include "reference/resampling/affine_map.hpp"
#include "reference/resampling/sampler.hpp"

namespace opdiff {
namespace {

SampleRule rule_of(const Problem& problem) {
  using enum SampleRule::Padding;
  const std::string& padding = problem.text("padding_mode");
  return {.nearest = problem.text("mode") == "nearest",
          .padding = padding == "zeros" ? zeros : (padding == "border" ? border : reflection),
          .align_corners = problem.flag("align_corners")};
}

void define_grid_sample(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor grid = problem.input("grid");
  const int axes = input.rank() - 2;
  require(
      (axes == 2 || axes == 3) && element_count(input.shape().from(2)) > 0,
      "\"input\" has the shape {}, but needs a batch axis, a channel axis and 2 or 3 spatial axes that are not empty",
      input.shape());
  require(grid.rank() == input.rank() && grid.size(0) == input.size(0) && grid.size(-1) == axes,
          "\"grid\" has the shape {}, but an input of {} needs {} axes, the first of size {} and the last of size {}",
          grid.shape(), input.shape(), input.rank(), input.size(0), axes);
  problem.default_fill(grid, Fill::uniform(-1.2, 1.2));
  const Sampler sampler{input, grid.shape().part(1, 1 + axes), rule_of(problem), grid};

  problem.output(sampler.output_shape(), sampler.output());
  const Tensor grad = problem.upstream();
  problem.gradient(input, sampler.input_gradient(grad));
  problem.gradient(grid, by_slice({}, sampler.coordinate_gradient_cost(), [=](const Dims& at, Slice& slice) {
                     slice.put_any(at, sampler.coordinate_gradients(grad, at[0], at.part(1, 1 + axes), at[-1]));
                   }));
}

void define_spatial_transformer(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor theta = problem.input("theta");
  require(input.rank() == 4 && element_count(input.shape()) > 0,
          "\"input\" has the shape {}, but needs 4 axes, none of them empty", input.shape());
  const std::int64_t batch = input.size(0);
  require(theta.shape() == Dims{batch, 2, 3} || theta.shape() == Dims{batch, 6},
          "\"theta\" has the shape {0}, but needs [{1}, 2, 3] or [{1}, 6]", theta.shape(), batch);
  problem.default_fill(theta, default_theta());
  const AffineMap map{theta, problem.per_axis("output_size", 2, 1), true};
  const Sampler sampler{
      input, map.points, {.align_corners = true}, [=](std::int64_t n, const Dims& point, std::int64_t i) {
        return staged(map.coordinate(n, point, i));
      }};

  problem.output(sampler.output_shape(), sampler.output());
  const Tensor grad = problem.upstream();
  problem.gradient(input, sampler.input_gradient(grad));
  const auto grid_gradient = [=](std::int64_t n, const Dims& point, std::int64_t i) {
    const std::vector<Num> candidates = sampler.coordinate_gradients(grad, n, point, i);
    Num all = candidates.front();
    for (const Num& candidate : std::span(candidates).subspan(1)) all = either(all, candidate);
    return staged(all);
  };
  problem.gradient(theta, map.theta_gradient(sampler.coordinate_gradient_cost(), grid_gradient));
}

void draw_grid_sample(Draw& draw) {
  const int axes = draw.pick({2, 2, 3});
  const std::int64_t batch = draw.size_or_zero(3);
  const std::int64_t channels = draw.size_or_zero(9);
  draw.input("input", concat(batch, channels, draw.sizes(axes, axes == 2 ? 17 : 6)));
  const Dims points = draw.sizes(axes, axes == 2 ? 9 : 4);
  // Whole numbers fall on the edges of pixels and of the image, and a wide range reflects several times.
  const auto fill =
      draw.pick<std::optional<Fill>>({{}, {}, Fill::uniform(-1, 1), Fill::uniform(-6, 6), Fill::integers(-3, 3)});
  draw.input("grid", concat(batch, points, axes), fill);
  draw.attr("mode", draw.pick({"bilinear", "bilinear", "nearest"}));
  draw.attr("padding_mode", draw.pick({"zeros", "border", "reflection"}));
  draw.attr("align_corners", draw.chance(0.5));
}

void draw_spatial_transformer(Draw& draw) {
  const std::int64_t batch = draw.size(3);
  const std::int64_t channels = draw.size(9);
  draw.input("input", concat(batch, channels, draw.sizes(2, 17)));
  draw.input("theta", draw.chance(0.5) ? Dims{batch, 2, 3} : Dims{batch, 6});
  draw.attr("output_size", draw.sizes(2, 9));
}

const Registered grid_sample({.name = "grid_sample",
                              .summary = "An image read at the coordinates that a grid lists, in 2-D or 3-D.",
                              .inputs = {input::real("input"), input::real("grid")},
                              .attrs = {attr::text("mode", {"bilinear", "nearest"}).or_else("bilinear"),
                                        attr::text("padding_mode", {"zeros", "border", "reflection"}).or_else("zeros"),
                                        attr::flag("align_corners").or_else(false)},
                              .define = define_grid_sample,
                              .draw = draw_grid_sample});

const Registered spatial_transformer(
    {.name = "spatial_transformer",
     .summary = "affine_grid and then bilinear grid_sample, with the corners aligned and zeros outside.",
     .inputs = {input::real("input"), input::real("theta")},
     .attrs = {attr::integers("output_size")},
     .define = define_spatial_transformer,
     .draw = draw_spatial_transformer});

}  // namespace
}  // namespace opdiff
