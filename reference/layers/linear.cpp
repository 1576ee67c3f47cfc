// linear: output[..., o] = sum over i of input[..., i] * weight[o, i], plus bias[o].
// A vector of weights lacks the axis o.
#include "reference/layers/matmul_screen.hpp"
#include "reference/layers/out_dtype.hpp"

namespace opdiff {
namespace {

void define_linear(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const Tensor bias = problem.input("bias");
  require(input.rank() > 0, "\"input\" must not be a scalar");
  require(weight.rank() == 1 || weight.rank() == 2, "\"weight\" has the shape {}, but needs 1 or 2 axes",
          weight.shape());
  const std::int64_t depth = input.size(-1);
  require(weight.size(-1) == depth, "the last sizes of \"input\", {}, and \"weight\", {}, differ", input.shape(),
          weight.shape());
  const Dims rows = input.shape().part(0, input.rank() - 1);
  const Dims features = weight.shape().part(0, weight.rank() - 1);
  require(!bias || bias.rank() == 0 || bias.shape() == features, "\"bias\" needs the shape {}, or to be a scalar",
          features);
  const DType result = out_dtype_of(problem);
  if (bias) {
    require(bias.dtype() == problem.dtype || bias.dtype() == result,
            "\"bias\" has the dtype {}, but must have the inputs', {}, or \"out_dtype\"", name_of(bias.dtype()),
            name_of(problem.dtype));
  }

  const std::int64_t height = element_count(rows);
  const std::int64_t width = element_count(features);
  const double products = static_cast<double>(height) * width * depth;
  const auto output = [=](const Dims& at) {
    const Dims row = at.part(0, rows.rank());
    const Dims feature = at.from(rows.rank());
    Sum sum;
    for (std::int64_t i = 0; i < depth; ++i) sum.add_product(input(row, i), weight(feature, i));
    if (bias) sum.add(bias.broadcast(feature));
    return sum;
  };
  problem.output("output", result, concat(rows, features), by_element(depth + 1.0, output).with_products(products));

  const Tensor grad = problem.upstream();
  const auto of_input = [=](const Dims& at) {
    const Dims row = at.part(0, rows.rank());
    Sum sum;
    for (const Dims& feature : Indices(features)) sum.add_product(grad(row, feature), weight(feature, at[-1]));
    return sum;
  };
  problem.gradient(input, by_element(width, of_input).with_products(products));
  const auto of_weight = [=](const Dims& at) {
    const Dims feature = at.part(0, features.rank());
    Sum sum;
    for (const Dims& row : Indices(rows)) sum.add_product(grad(row, feature), input(row, at[-1]));
    return sum;
  };
  problem.gradient(weight, by_element(height, of_weight).with_products(products));
  add_linear_screens(problem, height, width);
  if (!bias) return;
  const Dims sharing = bias.rank() == 0 ? concat(rows, features) : rows;
  problem.gradient(bias, by_element(element_count(sharing), [=](const Dims& at) {
                     Sum sum;
                     for (const Dims& index : Indices(sharing)) sum.add(grad(index, at));
                     return sum;
                   }));
}

void draw_linear(Draw& draw) {
  Dims rows = draw.sizes(static_cast<int>(draw.between(0, 3)), 3);
  if (rows.rank() > 0) rows[-1] = draw.size_or_zero(20);
  const std::int64_t depth = draw.size_or_zero(200);
  const Dims features = draw.chance(0.05) ? Dims{} : Dims{draw.size_or_zero(40)};
  draw.input("input", concat(rows, depth));
  draw.input("weight", concat(features, depth));
  // PyTorch takes a bias beside a vector of weights only for some shapes.
  if (features.rank() > 0 && draw.chance(0.7)) draw.input("bias", draw.chance(0.1) ? Dims{} : features);
}

const Registered linear({.name = "linear",
                         .summary = "The input times the transposed weight, plus a bias.",
                         .inputs = {input::real("input"), input::real("weight"),
                                    input::real("bias").optional().of_any_float()},
                         .attrs = {out_dtype_attr()},
                         .define = define_linear,
                         .draw = draw_linear});

}  // namespace
}  // namespace opdiff
