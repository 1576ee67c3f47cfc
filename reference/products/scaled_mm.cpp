// scaled_mm: output[i, n] = sum over k of (input[i, k] * its scale) * (weight[n, k] * its scale), times tensor_scale,
// plus bias[n]. In scaled_grouped_mm, each group of rows has a weight of its own.
#include "reference/products/row_groups.hpp"
#include "reference/products/scaled_sum.hpp"
#include "reference/products/scales.hpp"
#include "reference/products/shortcuts.hpp"

namespace opdiff {
namespace {

// The time that one of these terms takes, in those of a plain sum.
constexpr double kScaledTermCost = 4;

struct ScaledProduct {
  explicit ScaledProduct(Problem& problem)
      : input(problem.input("input")),
        weight(problem.input("weight")),
        tensor_scale(problem.input("tensor_scale")),
        bias(problem.input("bias")),
        input_scales(problem, input, problem.input("input_scale"), "input_block_size"),
        weight_scales(problem, weight, problem.input("weight_scale"), "weight_block_size") {
    require(is_narrow_float(input.dtype()) == is_narrow_float(weight.dtype()),
            "\"input\" is {} and \"weight\" is {}, but both must be floats or both integers", name_of(input.dtype()),
            name_of(weight.dtype()));
    if (ShortAccumulator::takes(input.dtype(), weight.dtype()))
      problem.may_take(kFp8Accumulate | kFp8AccumulatePromoted);
  }

  // `matrix` is the index of the weight's group, if it has groups.
  Num element(const Dims& matrix, std::int64_t i, std::int64_t n) const {
    const std::int64_t depth = input.size(1);
    const double overall = tensor_scale ? tensor_scale.flat(0).value : 1;
    const auto row = input.along(-1, {i, 0});
    const auto column = weight.along(-1, concat(concat(matrix, n, 0)));
    ScaledSum sum(true);
    ShortAccumulator accumulator(input.dtype(), weight.dtype());
    // With no terms, a kernel may still scale its zero.
    sum.set_scales(input_scales.exist() ? input_scales.at({i, 0}) : 1,
                   weight_scales.exist() ? weight_scales.at(concat(matrix, n, 0)) : 1, overall);
    for (std::int64_t k = 0; k < depth;) {
      const double left = input_scales.at({i, k});
      const double right = weight_scales.at(concat(matrix, n, k));
      sum.set_scales(left, right, overall);
      const std::int64_t end = k + std::min({depth - k, input_scales.run_from(k), weight_scales.run_from(k)});
      for (; k < end; ++k) {
        const double a = row(k).value;
        const double b = column(k).value;
        sum.add(a, b);
        accumulator.add(a, b, left * right * overall);
      }
    }
    if (bias) sum.add_bias(bias(n));
    return sum.total().widened(accumulator.error());
  }

  template <class Formula>
  void state_output(Problem& problem, Formula formula) const {
    const Dims shape{input.size(0), weight.size(-2)};
    const double products = static_cast<double>(shape[0]) * shape[1] * input.size(1);
    problem.output(shape, by_element(kScaledTermCost * (input.size(1) + 4.0), formula).with_products(products));
  }

  Tensor input, weight, tensor_scale, bias;
  Scales input_scales, weight_scales;
};

void define_scaled_mm(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  require(input.rank() == 2 && weight.rank() == 2 && input.size(1) == weight.size(1),
          "\"input\" and \"weight\" have the shapes {} and {}, but need [rows, depth] and [features, depth]",
          input.shape(), weight.shape());
  const ScaledProduct product(problem);
  require(!product.tensor_scale || product.tensor_scale.rank() == 0, "\"tensor_scale\" must have no axes");
  require(!product.bias || product.bias.shape() == Dims{weight.size(0)}, "\"bias\" needs the shape {}",
          Dims{weight.size(0)});
  problem.default_fill(product.tensor_scale, Fill::uniform(0.25, 0.75));
  product.state_output(problem, [=](const Dims& at) { return product.element({}, at[0], at[1]); });
}

void define_scaled_grouped_mm(Problem& problem) {
  const RowGroups groups(problem);
  const ScaledProduct product(problem);
  product.state_output(problem, [=](const Dims& at) {
    const std::optional<std::int64_t> group = groups.group_of(at[0]);
    return group ? product.element({*group}, at[0], at[1]) : Num();
  });
}

// How one factor is quantized. With no block there is one scale, and with a block of 0 along the depth one a row.
struct ScaledForm {
  DType codes;
  DType scales;
  Dims block;
};

std::array<ScaledForm, 2> draw_scaled_forms(Draw& draw) {
  using enum DType;
  const auto fp8 = [&] { return draw.pick({e4m3, e4m3, e4m3, e4m3, e5m2, e5m2, e4m3fnuz, e5m2fnuz}); };
  const auto plain = [&] { return draw.chance(0.5) ? Dims{} : Dims{1, 0}; };
  const DType left = fp8();
  const DType right = fp8();
  if (draw.chance(0.55)) {
    const Dims block = plain();
    return {{{left, f32, block}, {right, f32, block}}};
  }
  switch (draw.between(0, 4)) {
    case 0:
      return {{{left, f32, {1, 128}}, {right, f32, {128, 128}}}};
    case 1:
      return {{{draw.pick({left, e2m1}), e8m0, {1, 32}}, {draw.pick({right, e2m1}), e8m0, {1, 32}}}};
    case 2:
      return {{{e2m1, e4m3, {1, 16}}, {e2m1, e4m3, {1, 16}}}};
    case 3:
      return {{{i8, f32, plain()}, {i8, f32, plain()}}};
    default:
      return {{{left, f32, draw.sizes(2, 40)}, {right, f32, draw.sizes(2, 40)}}};
  }
}

void draw_scaled_factors(Draw& draw, std::int64_t rows, const Dims& groups) {
  const std::int64_t features = draw.size_or_zero(groups.rank() == 0 ? 140 : 33);
  const std::int64_t depth = draw.size_or_zero(300);
  const auto factor = [&](const std::string& name, const ScaledForm& form, const Dims& matrices, const Dims& matrix) {
    Dims shape = matrices.rank() > 0 ? Dims{1, 1} : Dims{};
    if (form.block == Dims{1, 0}) {
      shape = {matrix[0], 1};
    } else if (form.block.rank() > 0) {
      shape = quantization::Blocks::sized(matrix, form.block.to_vector()).grid;
      draw.attr(name + "_block_size", form.block);
    }
    draw_codes(draw, name, concat(matrices, matrix), form.codes);
    draw.input(name + "_scale", concat(matrices, shape), {}, form.scales);
  };
  const auto [left, right] = draw_scaled_forms(draw);
  factor("input", left, {}, {rows, depth});
  factor("weight", right, groups, {features, depth});
  if (groups.rank() > 0) return;
  if (left.scales == DType::e4m3) draw.input("tensor_scale", {}, {}, DType::f32);
  if (draw.chance(0.4)) draw.input("bias", {features});
}

void draw_scaled_grouped_mm(Draw& draw) {
  const std::int64_t groups = draw.size(6);
  draw_scaled_factors(draw, RowGroups::draw_sizes(draw, groups), {groups});
}

InputSpec scaled_codes(std::string name) {
  using enum DType;
  return input::one_of(std::move(name), {e4m3, e5m2, e4m3fnuz, e5m2fnuz, e2m1, i8});
}
InputSpec scales_input(std::string name) {
  return input::one_of(std::move(name), {DType::f32, DType::e8m0, DType::e4m3});
}
std::vector<AttrSpec> block_size_attrs() {
  return {attr::integers("input_block_size").optional(), attr::integers("weight_block_size").optional()};
}

const Registered scaled_mm({.name = "scaled_mm",
                            .summary = "The product of two quantized matrices, with scales by tensor, row or block.",
                            .inputs = {scaled_codes("input"), scaled_codes("weight"), scales_input("input_scale"),
                                       scales_input("weight_scale"),
                                       input::one_of("tensor_scale", {DType::f32}).optional(),
                                       input::real("bias").optional()},
                            .attrs = block_size_attrs(),
                            .define = define_scaled_mm,
                            .draw = [](Draw& draw) { draw_scaled_factors(draw, draw.size_or_zero(40), {}); }});

const Registered scaled_grouped_mm({.name = "scaled_grouped_mm",
                                    .summary = "scaled_mm with a weight for each group of rows, as for experts.",
                                    .inputs = {scaled_codes("input"), scaled_codes("weight"),
                                               input::index("group_sizes"), scales_input("input_scale"),
                                               scales_input("weight_scale")},
                                    .attrs = block_size_attrs(),
                                    .define = define_scaled_grouped_mm,
                                    .draw = draw_scaled_grouped_mm});

}  // namespace
}  // namespace opdiff
