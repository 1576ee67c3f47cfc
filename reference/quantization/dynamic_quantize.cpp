// dynamic_quantize: each block gets the scale that takes its largest magnitude to the largest code.
#include "reference/quantization/blocks.hpp"
#include "reference/quantization/codes.hpp"

namespace opdiff::quantization {
namespace {

struct Quantizer {
  Tensor input;
  Tensor tensor_scale;
  Blocks blocks;
  Codes codes;
  DType scale_dtype;
  bool rounds_up;
  double min_scale;

  Num largest_magnitude(const Dims& block) const {
    Dims first = block;
    Dims size = block;
    for (int axis = 0; axis < block.rank(); ++axis) {
      first[axis] *= blocks.size[axis];
      size[axis] = std::min(blocks.size[axis], input.size(axis) - first[axis]);
    }
    Num largest;
    for (Dims at : Indices(size)) {
      for (int axis = 0; axis < at.rank(); ++axis) at[axis] += first[axis];
      largest = max(largest, abs(input(at)));
    }
    return largest;
  }

  // Before it is rounded to its dtype.
  Num ideal_scale(const Num& amax) const {
    // The MX specification's rule, which may leave the largest elements to saturate.
    if (scale_dtype == DType::e8m0 && !rounds_up) {
      const double unit = binade_of(codes.largest());
      return max(Num::within(amax.value / unit, amax.bound / unit), min_scale);
    }
    Num scale = staged(amax / codes.largest());
    // A number times its rounded reciprocal is never above 1, so a power of two is not rounded up to the next.
    const bool is_power = amax.value == binade_of(scale.value) * codes.largest();
    if (rounds_up && is_power && !current_arithmetic.allows(kFastMath | kHalfIntermediates))
      scale = Num::exact(binade_of(scale.value));
    return max(tensor_scale ? scale / whole_scale(1, tensor_scale) : scale, min_scale);
  }

  double coded(double scale) const {
    scale = saturated(scale_dtype, std::max(scale, 0.0));
    if (scale_dtype != DType::e8m0) return round_to(scale_dtype, scale);
    return rounds_up && scale > binade_of(scale) ? 2 * binade_of(scale) : binade_of(scale);
  }

  // A narrow one is the backend's own if that is right, since the codes must follow it.
  Num scale_of(const Dims& block, const Slice& slice) const {
    const Num amax = largest_magnitude(block);
    if (!amax.is_finite()) return Num::undecidable();
    if (amax.value == 0 && min_scale == 0) {  // Any finite scale gives zeros again.
      const double chosen = slice.chosen("scale", block).value_or(1);
      return Num::exact(std::isfinite(chosen) ? chosen : 1);
    }
    const Num ideal = ideal_scale(amax);
    if (scale_dtype == DType::f32) return ideal;
    if (!ideal.is_finite()) return Num::undecidable();
    // An f64 may reach a narrow float by way of f32.
    const double reach = ideal.bound == 0 ? 0 : ideal.bound + ulp(DType::f32, ideal.value) / 2;
    const double low = coded(ideal.value - reach);
    const double high = coded(ideal.value + reach);
    const double chosen = low == high ? low : slice.chosen("scale", block).value_or(NAN);
    return Num::exact(low <= chosen && chosen <= high ? chosen : coded(ideal.value));
  }

  Num quotient(const Dims& at, const Num& scale) const {
    const Num x = input(at);
    if (scale.is_undecidable()) return scale;
    if (x.value == 0) return x;
    if (scale_dtype != DType::f32)
      return scale.value == 0 ? Num::undecidable() : quotient_of(x, whole_scale(scale, tensor_scale));
    // A kernel may divide by the scale before or after it is rounded to f32.
    const bool fits = scale.value <= format_of(DType::f32).largest;
    return fits ? quotient_of(x, scale.widened(ulp(DType::f32, scale.value) / 2)) : Num::undecidable();
  }
};

// A slice has whole blocks if that is not too much, so that each scale is found once.
Slicing code_slices(const Quantizer& quantizer) {
  const Dims& shape = quantizer.input.shape();
  std::vector<int> spanned;
  Dims extent = Dims::filled(shape.rank(), 1);
  double cost = 4;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const bool fits = quantizer.blocks.size[axis] > 1 && element_count(extent.with(axis, shape[axis])) <= kLargestSlice;
    if (fits) spanned.insert(spanned.begin(), axis);
    if (fits) extent[axis] = shape[axis];
    cost *= static_cast<double>(fits ? shape[axis] : quantizer.blocks.size[axis]);
  }
  return by_slice(spanned, cost, [=](const Dims& start, Slice& slice) {
    std::map<std::int64_t, Num> scales;
    for (Dims at : Indices(extent)) {
      for (int axis = 0; axis < at.rank(); ++axis) at[axis] += start[axis];
      const Dims block = quantizer.blocks.of(at);
      const auto [scale, is_new] = scales.try_emplace(ravel(block, quantizer.blocks.grid));
      if (is_new) scale->second = quantizer.scale_of(block, slice);
      quantizer.codes.put(slice, at, quantizer.quotient(at, scale->second));
    }
  });
}

void define_dynamic_quantize(Problem& problem) {
  const Tensor input = problem.input("input");
  const Quantizer quantizer{input,
                            tensor_scale_of(problem),
                            Blocks::sized(input.shape(), problem.integers("block_size")),
                            Codes::of(problem),
                            dtype_named(problem.text("scale_dtype")).value(),
                            problem.text("scale_rounding") == "ceil",
                            problem.real("min_scale")};
  const DType scale_dtype = quantizer.scale_dtype;
  require(info_of(quantizer.codes.dtype).kind != DTypeKind::natural, "the codes must have a sign");
  require(!quantizer.tensor_scale || scale_dtype == DType::e4m3, "\"tensor_scale\" goes only with e4m3 scales");
  require(!quantizer.rounds_up || scale_dtype == DType::e8m0, "\"scale_rounding\" goes only with e8m0 scales");
  require(quantizer.min_scale >= 0 && std::isfinite(quantizer.min_scale),
          "\"min_scale\" is {}, but must be finite and not negative", quantizer.min_scale);
  const double unit = 1 / (quantizer.codes.largest() * format_of(DType::e4m3).largest);
  problem.default_fill(quantizer.tensor_scale, Fill::uniform(4 * unit, 8 * unit));

  problem.output("output", quantizer.codes.dtype, input.shape(), code_slices(quantizer));
  problem.output(
      "scale", scale_dtype, quantizer.blocks.grid,
      by_slice({}, static_cast<double>(element_count(quantizer.blocks.size)),
               [=](const Dims& block, Slice& slice) { slice.put(block, quantizer.scale_of(block, slice)); }));
}

void draw_dynamic_quantize(Draw& draw) {
  const Dims shape = draw_quantized_shape(draw);
  draw.input("input", shape);
  draw.attr("dtype", draw.pick({"e4m3", "e4m3", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e2m1", "i8", "i8", "i4"}));
  if (draw.chance(0.8)) draw_blocks(draw, shape);
  if (draw.chance(0.25)) draw.attr("min_scale", draw.pick({1e-10, 0x1p-6}));
  if (draw.chance(0.35)) {
    draw.attr("scale_dtype", "e8m0");
    draw.attr("scale_rounding", draw.pick({"floor", "ceil"}));
  } else if (draw.chance(0.3)) {
    draw.attr("scale_dtype", "e4m3");
    if (draw.chance(0.8)) draw.input("tensor_scale", {}, Fill::uniform(1e-4, 1e-2));
  }
}

const Registered dynamic_quantize(
    {.name = "dynamic_quantize",
     .summary = "Codes, and the output `scale`, which follows from the largest magnitude in each row or block.",
     .inputs = {input::real("input"), input::one_of("tensor_scale", {DType::f32}).optional()},
     .attrs = {attr::text("dtype"), attr::integers("block_size").or_else(0),
               attr::text("scale_dtype", {"f32", "e8m0", "e4m3"}).or_else("f32"),
               attr::text("scale_rounding", {"floor", "ceil"}).or_else("floor"), attr::real("min_scale").or_else(0.0)},
     .define = define_dynamic_quantize,
     .draw = draw_dynamic_quantize});

}  // namespace
}  // namespace opdiff::quantization
