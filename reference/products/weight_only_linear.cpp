// weight_only_linear: output[..., n] = sum over k of input[..., k] * (weight[n, k] - its zero point) * its scale, plus
// bias[n].
#include "reference/products/scaled_sum.hpp"
#include "reference/products/scales.hpp"
#include "reference/products/shortcuts.hpp"

namespace opdiff {
namespace {

constexpr double kDequantizedTermCost = 5;

void check_weight_only(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const Tensor scale = problem.input("scale");
  const Tensor zero = problem.input("zero_point");
  const Tensor bias = problem.input("bias");
  require(input.rank() > 0 && weight.rank() == 2 && input.size(-1) == weight.size(1),
          "\"input\" and \"weight\" have the shapes {} and {}, but need [..., depth] and [features, depth]",
          input.shape(), weight.shape());
  require(!bias || bias.shape() == Dims{weight.size(0)}, "\"bias\" needs the shape {}", Dims{weight.size(0)});
  require(scale.dtype() == problem.dtype || scale.dtype() == DType::f32 || scale.dtype() == DType::e8m0,
          "\"scale\" has the dtype {}, but must have the case's, f32 or e8m0", name_of(scale.dtype()));
  if (!zero) return;
  require(!is_narrow_float(weight.dtype()), "\"zero_point\" needs integer weights, not {}", name_of(weight.dtype()));
  require(zero.shape() == scale.shape(), "\"zero_point\" has the shape {}, but needs that of \"scale\", {}",
          zero.shape(), scale.shape());
  require(zero.dtype() == weight.dtype() || zero.dtype() == problem.dtype,
          "\"zero_point\" has the dtype {}, but must have the weight's or the case's", name_of(zero.dtype()));
  // Around the middle of the codes' range, as those of real weights are.
  const auto low = static_cast<std::int64_t>(least_integer(weight.dtype()));
  const auto quarter = std::int64_t{1} << (bit_width(weight.dtype()) - 2);
  Fill middle = Fill::integers(low + quarter, low + 3 * quarter - 1);
  if (is_float(zero.dtype())) middle.kind = Fill::Kind::uniform;
  problem.default_fill(zero, middle);
}

void define_weight_only_linear(Problem& problem) {
  check_weight_only(problem);
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const Tensor zero = problem.input("zero_point");
  const Tensor bias = problem.input("bias");
  const Scales scales(problem, weight, problem.input("scale"), "block_size");
  problem.may_take(kInt8Activations);
  const auto zero_at = [=](std::int64_t n, std::int64_t k) { return zero ? scales.of(zero, {n, k}) : 0; };
  const Dims rows = input.shape().part(0, input.rank() - 1);
  const std::int64_t features = weight.size(0);
  const std::int64_t depth = weight.size(1);
  const double products = static_cast<double>(element_count(rows)) * features * depth;

  const auto output = [=](const Dims& at) {
    const std::int64_t n = at[-1];
    const auto row = input.along(-1, at.with(-1, 0));
    ScaledSum sum(false);
    RoundedActivations rounded;
    if (scales.exist()) sum.set_scales(1, scales.at({n, 0}));  // With no terms, a kernel may still scale its zero.
    for (std::int64_t k = 0; k < depth;) {
      const double scale = scales.at({n, k});
      const double zero_point = zero_at(n, k);
      sum.set_scales(1, scale);
      for (const std::int64_t end = k + std::min(depth - k, scales.run_from(k)); k < end; ++k) {
        const double x = row(k).value;
        const double code = weight(n, k).value;
        sum.add(x, code, zero_point);
        rounded.add(x, code, zero_point, scale);
      }
    }
    if (bias) sum.add_bias(bias(n));
    const double more = rounded.error();
    return std::isinf(more) ? Num::undecidable() : sum.total().widened(more);
  };
  problem.output(concat(rows, features),
                 by_element(kDequantizedTermCost * (depth + 4.0), output).with_products(products));

  const Tensor grad = problem.upstream();
  const auto of_input = [=](const Dims& at) {
    const std::int64_t k = at[-1];
    const auto row = grad.along(-1, at.with(-1, 0));
    ScaledSum sum(false);
    for (std::int64_t n = 0; n < features; ++n) {
      sum.set_scales(1, scales.at({n, k}));
      sum.add(row(n).value, weight(n, k).value, zero_at(n, k));
    }
    return sum.total();
  };
  problem.gradient(input, by_element(2 * kDequantizedTermCost * (features + 2.0), of_input).with_products(products));
  problem.gradient(bias, by_element(element_count(rows), [=](const Dims& at) {
                     Sum sum;
                     for (const Dims& row : Indices(rows)) sum.add(grad(row, at));
                     return sum;
                   }));
}

void draw_weight_only_linear(Draw& draw) {
  using enum DType;
  Dims rows = draw.sizes(static_cast<int>(draw.between(0, 2)), 3);
  if (rows.rank() > 0) rows[-1] = draw.size_or_zero(12);
  // PyTorch's kernels take i8 with a scale a row, and 4 bits in whole tiles.
  const bool by_rows = draw.chance(0.4);
  const DType codes = by_rows ? draw.pick({i8, i8, i8, i8, u8, i4, e4m3}) : draw.pick({u4, u4, u4, i4, u8, i8, e2m1});
  const bool in_tiles = draw.chance(0.6);
  const std::int64_t block = in_tiles ? draw.pick({32, 32, 64, 128}) : draw.pick({16, 16, 32, 256, 512, 3, 24});
  const std::int64_t features = in_tiles ? 16 * draw.size(3) : draw.size_or_zero(40);
  const std::int64_t depth = in_tiles ? block * draw.size(3) : draw.size_or_zero(std::max<int>(2 * block + 1, 200));
  Dims blocks{features, 1};
  if (!by_rows) {
    const Dims block_size{draw.chance(0.9) ? 1 : draw.size(20), block};
    draw.attr("block_size", block_size);
    blocks = quantization::Blocks::sized({features, depth}, block_size.to_vector()).grid;
  } else if (draw.chance(0.1)) {
    blocks = {};
  }
  draw.input("input", concat(rows, depth));
  draw_codes(draw, "weight", {features, depth}, codes);
  draw.input("scale", blocks, {}, codes == e2m1 ? e8m0 : draw.chance(0.1) ? f32 : draw.dtype());
  if (!is_narrow_float(codes) && draw.chance(by_rows ? 0.15 : 0.6)) {
    draw.input("zero_point", blocks, {}, draw.chance(0.75) ? codes : draw.dtype());
  }
  if (draw.chance(0.4)) draw.input("bias", {features});
}

const Registered weight_only_linear(
    {.name = "weight_only_linear",
     .summary = "linear with a quantized weight, which has a scale and a zero point for each block.",
     .inputs = {input::real("input"),
                input::one_of("weight", {DType::u4, DType::i4, DType::u8, DType::i8, DType::e4m3, DType::e2m1}),
                input::any("scale"), input::any("zero_point").optional(), input::real("bias").optional()},
     .attrs = {attr::integers("block_size").optional()},
     .define = define_weight_only_linear,
     .draw = draw_weight_only_linear});

}  // namespace
}  // namespace opdiff
