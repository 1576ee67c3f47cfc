// affine_grid, grid_sample and spatial_transformer.
#include "ops/arguments/resampling.hpp"
#include "ops/cudnn/copy.hpp"
#include "ops/cudnn/transformer.hpp"

namespace opdiff::cudnn {
namespace {

using plugin::supported_if;

void check_alignment_and_rank(const common::Call& call, std::size_t rank) {
  supported_if(rank == 4, "cuDNN's spatial transformer has two spatial axes");
  supported_if(call.flag("align_corners"), "cuDNN's spatial transformer always aligns the corners");
}

void plan_affine_grid(Plan& plan, const Library& library) {
  const Operand theta = plan.input("theta");
  Sizes size = plan.call().integers("size");
  check_alignment_and_rank(plan.call(), arguments::affine_grid_shape(plan.call()).size());

  size[1] = 1;  // A grid does not depend on the channels, so they should not count towards cuDNN's size limit.
  Transformer transformer(plan, library, size);
  transformer.generate(theta, plan.output("output", transformer.grid_shape()));
  if (!plan.begin_backward()) return;
  transformer.generate_backward(plan.input("grad_output"), plan.output("grad_theta", theta.shape));
}

void plan_grid_sample(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const Operand grid = plan.input("grid");
  const Sizes shape = arguments::grid_sample_shape(plan.call());
  supported_if(plan.call().text("mode") == "bilinear" && plan.call().text("padding_mode") == "zeros",
               "cuDNN's sampler is bilinear, with zeros outside");
  check_alignment_and_rank(plan.call(), shape.size());

  Transformer transformer(plan, library, shape);
  const Operand points = packed(plan, library, grid);
  transformer.sample(input, points);
  if (!plan.begin_backward()) return;
  transformer.sample_backward(input, points, plan.gradient("grid"));
}

void plan_spatial_transformer(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const Operand theta = plan.input("theta");
  Transformer transformer(plan, library, arguments::spatial_transformer_shape(plan.call()));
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
