// batch_norm and group_norm, whose parameters go by channel. A group of batch_norm is one channel of every sample, and
// one of group_norm is a run of channels in one sample.
#include "reference/norms/normalization.hpp"

namespace opdiff {
namespace {

const Dims& shape_with_channels(const Problem& problem) {
  const Dims& shape = problem.input("input").shape();
  require(shape.rank() >= 2, "the input's shape {} lacks a batch axis or a channel axis", shape);
  return shape;
}

// running = (1 - momentum) * running + momentum * statistic. An empty batch leaves it as it was.
template <class Statistic>
Slicing moving_average(const Normalization& norm, const Tensor& running, double momentum, Statistic statistic) {
  return by_element(norm.groups.cost() + 1, [=](const Dims& channel) {
    if (norm.groups.size() == 0) return running(channel);
    const Moments batch = norm.moments(Dims::filled(norm.input.rank(), 0).with(1, channel[0]));
    return staged((Num(1) - momentum) * running(channel)) + momentum * staged(statistic(batch));
  });
}

void define_batch_norm(Problem& problem) {
  Normalization norm(problem, shape_with_channels(problem).with(1, 1), problem.real("eps"));
  const Tensor mean = problem.input("running_mean");
  const Tensor variance = problem.input("running_var");
  require(norm.eps >= 0, "\"eps\" is {}, but must not be negative", norm.eps);
  require(!mean == !variance, "\"running_mean\" and \"running_var\" must be given together");
  norm.require_parameter(mean);
  norm.require_parameter(variance);
  problem.default_fill(variance, Fill::uniform(0.5, 2));
  if (!problem.flag("training")) {
    require(static_cast<bool>(mean), "without \"training\", \"running_mean\" and \"running_var\" are required");
    norm.given_mean = mean;
    norm.given_variance = variance;
    return norm.define(problem);
  }

  const std::int64_t count = norm.groups.size();
  const double momentum = problem.real("momentum");
  require(count != 1, "\"training\" needs more than one value in each channel");
  norm.define(problem, [&] {
    problem.update(mean, moving_average(norm, mean, momentum, [](const Moments& batch) { return batch.mean; }));
    problem.update(variance, moving_average(norm, variance, momentum, [=](const Moments& batch) {
                     // The running variance is the unbiased one.
                     return batch.variance.widened(batch.excess) * count / (count - 1);
                   }));
  });
}

void define_group_norm(Problem& problem) {
  const Dims& shape = shape_with_channels(problem);
  const std::int64_t groups = problem.integer("num_groups");
  require(groups > 0 && shape[1] % groups == 0,
          "\"num_groups\" is {}, but must be a positive divisor of the {} channels", groups, shape[1]);
  Normalization(problem, concat(1, shape[1] / groups, shape.from(2)), problem.real("eps")).define(problem);
}

void draw_input(Draw& draw, std::int64_t channels) {
  const int axes = static_cast<int>(draw.between(0, 3));
  const std::int64_t batch = draw.size_or_zero(axes == 0 ? 70 : 5);
  draw.input("input", concat(batch, channels, draw.sizes(axes, axes == 1 ? 130 : 9)));
  draw_norm_parameters(draw, {channels}, true);
}

void draw_batch_norm(Draw& draw) {
  const std::int64_t channels = draw.size(17);
  draw_input(draw, channels);
  const bool training = draw.chance(0.65);
  draw.attr("training", training);
  if (training && draw.chance(0.3)) return;
  draw.input("running_mean", {channels});
  draw.input("running_var", {channels}, Fill::uniform(0, draw.pick({1e-4, 2.0, 1000.0})));
  if (draw.chance(0.5)) draw.attr("momentum", draw.pick({0.0, 0.01, 0.5, 1.0}));
}

void draw_group_norm(Draw& draw) {
  const std::int64_t groups = draw.size(5);
  draw_input(draw, groups * draw.between(1, 5));
  // PyTorch refuses a batch with just one value for each group.
  Dims& shape = draw.inputs.front().shape;
  if (element_count(shape) == groups) shape[0] = 2;
  draw.attr("num_groups", groups);
}

const Registered batch_norm(
    {.name = "batch_norm",
     .summary = "Standardizes each channel by the batch's statistics, updating the running ones, or else by those.",
     .inputs = {input::real("input"), norm_parameter("running_mean"), norm_parameter("running_var"),
                norm_parameter("weight"), norm_parameter("bias")},
     .attrs = {attr::flag("training").or_else(false), attr::real("momentum").or_else(0.1),
               attr::real("eps").or_else(1e-5)},
     .define = define_batch_norm,
     .draw = draw_batch_norm});

const Registered group_norm(
    {.name = "group_norm",
     .summary = "Standardizes each sample's groups of channels, then scales and shifts each channel.",
     .inputs = {input::real("input"), norm_parameter("weight"), norm_parameter("bias")},
     .attrs = {attr::integer("num_groups"), attr::real("eps").or_else(1e-5)},
     .define = define_group_norm,
     .draw = draw_group_norm});

}  // namespace
}  // namespace opdiff
