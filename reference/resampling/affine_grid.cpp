// affine_grid: the sampling grid of a batch of affine maps. affine_map.hpp has the formula.
#include "reference/resampling/affine_map.hpp"

namespace opdiff {
namespace {

void define_affine_grid(Problem& problem) {
  const Tensor theta = problem.input("theta");
  const auto rank = static_cast<int>(problem.integers("size").size());
  require(rank == 4 || rank == 5, "\"size\" has {} values, but needs 4 (N, C, H, W) or 5 (N, C, D, H, W)", rank);
  const Dims size = problem.per_axis("size", rank, 1);
  const int axes = rank - 2;
  const Dims matrices{size[0], axes, axes + 1};
  require(theta.shape() == matrices, "\"theta\" has the shape {}, but a \"size\" of {} needs {}", theta.shape(), size,
          matrices);
  problem.default_fill(theta, default_theta());
  const AffineMap map{theta, size.from(2), problem.flag("align_corners")};

  problem.output(concat(size[0], map.points, axes),
                 by_element(40, [=](const Dims& at) { return map.coordinate(at[0], at.part(1, 1 + axes), at[-1]); }));
  const Tensor grad = problem.upstream();
  problem.gradient(theta, map.theta_gradient(20, grad));
}

void draw_affine_grid(Draw& draw) {
  const int axes = draw.pick({2, 2, 3});
  const std::int64_t batch = draw.size(4);
  const std::int64_t channels = draw.size(4);
  draw.input("theta", {batch, axes, axes + 1});
  draw.attr("size", concat(batch, channels, draw.sizes(axes, axes == 2 ? 33 : 9)));
  draw.attr("align_corners", draw.chance(0.5));
}

const Registered affine_grid({.name = "affine_grid",
                              .summary = "The sampling grid of a batch of affine maps, in 2-D or 3-D.",
                              .inputs = {input::real("theta")},
                              .attrs = {attr::integers("size"), attr::flag("align_corners").or_else(false)},
                              .define = define_affine_grid,
                              .draw = draw_affine_grid});

}  // namespace
}  // namespace opdiff
