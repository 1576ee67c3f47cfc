// quantize and dequantize, with scales that are given.
#include "reference/quantization/blocks.hpp"
#include "reference/quantization/codes.hpp"

namespace opdiff::quantization {
namespace {

struct Scaling {
  Tensor scale;
  Tensor zero_point;
  Tensor tensor_scale;
  Blocks blocks;

  Scaling(Problem& problem, DType codes)
      : scale(problem.input("scale")),
        zero_point(problem.input("zero_point")),
        tensor_scale(tensor_scale_of(problem)),
        blocks(Blocks::of_scale(problem, problem.input("input").shape(), scale)) {
    problem.default_fill(tensor_scale, Fill::uniform(0.5, 2));
    if (!zero_point) return;
    require(!is_any_float(codes), "only integer codes have a \"zero_point\"");
    require(zero_point.shape() == scale.shape(), "\"zero_point\" has the shape {}, but \"scale\" has {}",
            zero_point.shape(), scale.shape());
    const double low = std::max({least_integer(codes), least_integer(zero_point.dtype()), -255.0});
    const double high = std::min({integer_limit(codes), integer_limit(zero_point.dtype()), 256.0}) - 1;
    const double quarter = std::floor((high - low) / 4);  // So that few codes saturate.
    problem.default_fill(zero_point, {Fill::Kind::integers, low + quarter, high - quarter});
  }

  Num scale_at(const Dims& at) const { return whole_scale(scale.broadcast(blocks.of(at)), tensor_scale); }
  double zero_at(const Dims& at) const { return zero_point ? zero_point.broadcast(blocks.of(at)).value : 0; }
};

void define_quantize(Problem& problem) {
  const Tensor input = problem.input("input");
  const Codes codes = Codes::of(problem);
  const Scaling scaling(problem, codes.dtype);
  // Normal inputs then use all the codes, and a few saturate.
  const double least = std::max(2 / codes.largest(), format_of(scaling.scale.dtype()).smallest);
  problem.default_fill(scaling.scale, Fill::uniform(least, 2.5 * least));
  problem.output("output", codes.dtype, input.shape(), by_slice({}, 4, [=](const Dims& at, Slice& slice) {
                   codes.put(slice, at, quotient_of(input(at), scaling.scale_at(at)), scaling.zero_at(at));
                 }));
}

void define_dequantize(Problem& problem) {
  const Tensor input = problem.input("input");
  const Scaling scaling(problem, input.dtype());
  problem.default_fill(scaling.scale, Fill::uniform(0.1, 2));
  problem.output(input.shape(), by_element(2, [=](const Dims& at) {
                   const Num code = input(at).value;  // An i32 may be rounded.
                   return (scaling.zero_point ? code - scaling.zero_at(at) : code) * staged(scaling.scale_at(at));
                 }));
}

void draw_scaling(Draw& draw, const Dims& shape, DType codes) {
  Dims grid;
  if (draw.chance(0.5)) {
    grid = draw_blocks(draw, shape);
  } else if (draw.chance(0.6)) {
    const auto axis = static_cast<int>(draw.between(0, shape.rank() - 1));
    grid = Dims::filled(shape.rank(), 1).with(axis, shape[axis]);
  }
  const DType narrow = draw.pick({DType::e8m0, DType::e8m0, DType::e4m3, DType::f16, DType::bf16});
  draw.input("scale", grid, {}, draw.chance(0.6) ? DType::f32 : narrow);
  if (draw.chance(0.15)) draw.input("tensor_scale", {});
  if (!is_any_float(codes) && draw.chance(0.6))
    draw.input("zero_point", grid, {}, draw.chance(0.7) ? codes : DType::i32);
}

DType draw_codes(Draw& draw) {
  using enum DType;
  return draw.pick({e4m3, e4m3, e4m3, e5m2, e5m2, e4m3fnuz, e5m2fnuz, e2m1, i8, i8, i8, u8, u8, i4, u4});
}

void draw_quantize(Draw& draw) {
  const Dims shape = draw_quantized_shape(draw);
  const DType codes = draw_codes(draw);
  draw.input("input", shape);
  draw.attr("dtype", std::string(name_of(codes)));
  if (is_narrow_float(codes) && draw.chance(0.2)) draw.attr("saturate", false);
  draw_scaling(draw, shape, codes);
}

void draw_dequantize(Draw& draw) {
  const Dims shape = draw_quantized_shape(draw);
  const DType codes = draw.chance(0.05) ? DType::i32 : draw_codes(draw);
  draw.input("input", shape, codes != DType::i32 && draw.chance(0.2) ? Fill{Fill::Kind::codes} : std::optional<Fill>(),
             codes);
  draw_scaling(draw, shape, codes);
}

std::vector<InputSpec> with_scaling(const InputSpec& data) {
  using enum DType;
  return {data, input::one_of("scale", {f32, f16, bf16, e8m0, e4m3}),
          input::one_of("zero_point", {i32, i8, u8, i4, u4}).optional(),
          input::one_of("tensor_scale", {f32}).optional()};
}

const Registered quantize(
    {.name = "quantize",
     .summary =
         "The code nearest to `input / scale`, plus `zero_point`, with a scale for the tensor, an axis or each block.",
     .inputs = with_scaling(input::real("input")),
     .attrs = {attr::text("dtype"), attr::integers("block_size").optional(), attr::flag("saturate").or_else(true)},
     .define = define_quantize,
     .draw = draw_quantize});

const Registered dequantize(
    {.name = "dequantize",
     .summary = "`(input - zero_point) * scale`, in the case's dtype.",
     .inputs = with_scaling(input::one_of("input", {DType::i8, DType::u8, DType::i4, DType::u4, DType::i32, DType::e4m3,
                                                    DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz, DType::e2m1})),
     .attrs = {attr::integers("block_size").optional()},
     .define = define_dequantize,
     .draw = draw_dequantize});

}  // namespace
}  // namespace opdiff::quantization
