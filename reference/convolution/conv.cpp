// conv takes an image to its features, and conv_transpose takes features back to an image. convolution.hpp has the
// sums.
#include "reference/convolution/convolution.hpp"

#include "reference/common/groups.hpp"

namespace opdiff {
namespace {

void define_bias(Problem& problem, const Tensor& bias) {
  if (!bias) return;
  const Tensor grad = problem.upstream();
  require(bias.shape() == Dims{grad.size(1)}, "\"bias\" has the shape {}, but the output has {} channels", bias.shape(),
          grad.size(1));
  const Groups channels{grad.shape(), grad.shape().with(1, 1)};
  const auto channel_sum = [=](const auto& at) {
    Sum sum;
    channels.for_each(visited_like(at, Dims::filled(grad.rank(), 0).with(1, at[0]), grad),
                      [&](const auto& index) { sum.add(grad(index)); });
    return sum;
  };
  problem.gradient(
      bias, by_element_with_vector_terms(bias.shape(), channels.size(), channels.contiguous_length(), channel_sum));
}

void define_conv(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const Tensor bias = problem.input("bias");
  const std::int64_t groups = checked_groups(problem, input, weight);
  require_channels(input, checked_product(weight.size(1), groups), weight, groups);
  const auto sliding = SlidingKernel::over(problem, input.shape().from(2), weight.shape().from(2));
  const Convolution convolution{sliding, input.size(0), groups, weight.size(0) / groups, weight.size(1)};

  problem.output(concat(input.size(0), weight.size(0), sliding.positions),
                 convolution.features_from(input, weight, bias));
  const Tensor grad = problem.upstream();
  problem.gradient(input, convolution.image_from(grad, weight));
  problem.gradient(weight, convolution.weight_from(input, grad));
  define_bias(problem, bias);
}

void define_conv_transpose(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const Tensor bias = problem.input("bias");
  const std::int64_t groups = checked_groups(problem, input, weight);
  require_channels(input, weight.size(0), weight, groups);
  const auto sliding = SlidingKernel::from(problem, input.shape().from(2), weight.shape().from(2));
  const Convolution convolution{sliding, input.size(0), groups, weight.size(0) / groups, weight.size(1)};

  problem.output(concat(input.size(0), checked_product(weight.size(1), groups), sliding.image),
                 convolution.image_from(input, weight, bias));
  const Tensor grad = problem.upstream();
  problem.gradient(input, convolution.features_from(grad, weight));
  problem.gradient(weight, convolution.weight_from(grad, input));
  define_bias(problem, bias);
}

void draw_either(Draw& draw, bool transposed) {
  const auto sliding = SlidingKernel::drawn(draw);
  const std::int64_t batch = draw.size_or_zero(3);
  const std::int64_t groups = draw.pick({1, 1, 1, 2, 3, 5});
  const std::int64_t most = 18 / groups;
  const std::int64_t features = groups * draw.size(most);
  const std::int64_t channels = groups * draw.size(most);
  draw.attr("groups", groups);
  draw.input("input", transposed ? concat(batch, features, sliding.positions) : concat(batch, channels, sliding.image));
  draw.input("weight", concat(features, channels / groups, sliding.kernel));
  if (draw.chance(0.5)) draw.input("bias", {transposed ? channels : features});
  if (!transposed) return;
  Dims extra;
  for (int axis = 0; axis < sliding.image.rank(); ++axis) {
    extra.push_back(draw.between(0, std::max(sliding.stride[axis], sliding.dilation[axis]) - 1));
  }
  draw.attr("output_padding", extra);
}

std::vector<InputSpec> inputs() {
  return {input::real("input"), input::real("weight"), input::real("bias").optional()};
}
AttrSpec groups() { return attr::integer("groups").or_else(1); }

const Registered conv({.name = "conv",
                       .summary = "Convolution (as cross-correlation) over 1 to 3 spatial axes, in groups of channels.",
                       .inputs = inputs(),
                       .attrs = SlidingKernel::attrs_with({groups()}),
                       .define = define_conv,
                       .draw = [](Draw& draw) { draw_either(draw, false); }});

const Registered conv_transpose({.name = "conv_transpose",
                                 .summary = "The transpose of conv, also called deconvolution.",
                                 .inputs = inputs(),
                                 .attrs = SlidingKernel::attrs_with({groups(),
                                                                     attr::integers("output_padding").or_else(0)}),
                                 .define = define_conv_transpose,
                                 .draw = [](Draw& draw) { draw_either(draw, true); }});

}  // namespace
}  // namespace opdiff
