// affine_grid, grid_sample and spatial_transformer.
#include "ops/cudnn/copy.hpp"
#include "ops/cudnn/transformer.hpp"

namespace opdiff::cudnn {
namespace {

using plugin::require;
using plugin::supported_if;

void check_alignment_and_rank(const common::Call& call, std::size_t rank) {
  supported_if(rank == 4, "cuDNN's spatial transformer has two spatial axes");
  supported_if(call.flag("align_corners"), "cuDNN's spatial transformer always aligns the corners");
}

void plan_affine_grid(Plan& plan, const Library& library) {
  const Operand theta = plan.input("theta");
  Sizes size = plan.call().integers("size");
  require(size.size() == 4 || size.size() == 5, "size needs a batch, channels and 2 or 3 spatial sizes");
  require(std::ranges::min(size) > 0, "size must be positive");
  const std::int64_t axes = std::ssize(size) - 2;
  require(theta.shape == Sizes{size[0], axes, axes + 1}, "theta must be [batch, 2, 3], or [batch, 3, 4] in 3-D");
  check_alignment_and_rank(plan.call(), size.size());

  size[1] = 1;  // A grid does not depend on the channels, so they should not count towards cuDNN's size limit.
  Transformer transformer(plan, library, size);
  transformer.generate(theta, plan.output("output", transformer.grid_shape()));
  if (!plan.begin_backward()) return;
  transformer.generate_backward(plan.input("grad_output"), plan.output("grad_theta", theta.shape));
}

void plan_grid_sample(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const Operand grid = plan.input("grid");
  const std::size_t rank = input.shape.size();
  require(rank == 4 || rank == 5, "input needs a batch, channels and 2 or 3 spatial axes");
  require(grid.shape.size() == rank && grid.shape[0] == input.shape[0], "grid must have the input's rank and batch");
  require(grid.shape.back() == std::ssize(input.shape) - 2, "grid needs a coordinate for each spatial axis");
  require(std::count(input.shape.begin() + 2, input.shape.end(), 0) == 0, "input's spatial axes must not be empty");
  const std::string_view mode = plan.call().text("mode");
  const std::string_view padding = plan.call().text("padding_mode");
  require(mode == "bilinear" || mode == "nearest" || (mode == "bicubic" && rank == 4), "no such mode");
  require(padding == "zeros" || padding == "border" || padding == "reflection", "no such padding_mode");
  supported_if(mode == "bilinear" && padding == "zeros", "cuDNN's sampler is bilinear, with zeros outside");
  check_alignment_and_rank(plan.call(), rank);

  Transformer transformer(plan, library, {input.shape[0], input.shape[1], grid.shape[1], grid.shape[2]});
  const Operand points = packed(plan, library, grid);
  transformer.sample(input, points);
  if (!plan.begin_backward()) return;
  transformer.sample_backward(input, points, plan.gradient("grid"));
}

void plan_spatial_transformer(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const Operand theta = plan.input("theta");
  require(input.shape.size() == 4 && !input.empty(), "input needs a batch, channels and 2 spatial axes, none empty");
  const std::int64_t batch = input.shape[0];
  require(theta.shape == Sizes{batch, 2, 3} || theta.shape == Sizes{batch, 6},
          "theta must be [batch, 2, 3] or [batch, 6]");
  const Sizes size = plan.call().per_axis("output_size", 2);
  require(std::ranges::min(size) > 0, "output_size must be positive");

  Transformer transformer(plan, library, {batch, input.shape[1], size[0], size[1]});
  // The grid and its gradient pass between the two stages in the case's dtype.
  if (is_16_bit(data_type(plan.call().dtype()))) plan.call().declare(OPDIFF_ALLOW_HALF_INTERMEDIATES);
  const Operand grid = plan.temporary("grid", transformer.grid_shape());
  transformer.generate(theta, grid);
  transformer.sample(input, grid);
  if (!plan.begin_backward()) return;
  const Operand grad_grid = plan.temporary("grad_grid", grid.shape);
  transformer.sample_backward(input, grid, grad_grid);
  if (plan.call().wants_grad("theta")) transformer.generate_backward(grad_grid, plan.output("grad_theta", theta.shape));
}

const Offer affine_grid("affine_grid", plan_affine_grid);
const Offer grid_sample("grid_sample", plan_grid_sample);
const Offer spatial_transformer("spatial_transformer", plan_spatial_transformer);

}  // namespace
}  // namespace opdiff::cudnn
