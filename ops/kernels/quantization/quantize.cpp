// quantize, dequantize and dynamic_quantize. Dtypes are chosen at run time, so each has one kernel for f64 and one for
// the rest.
#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/quantization/blocks.hpp"

namespace opdiff::kernels::quantization {
namespace {

template <class Real>
struct Rescale {
  Part output, input, scale, zero_point, tensor_scale;
  bool saturate;
  bool is_dynamic;

  OPDIFF_HD void operator()(const Offsets<4>& at) const {
    const Real x = input.load<Real>(at[1]);
    const Real unit = scale.load<Real>(at[2]) * (tensor_scale ? tensor_scale.elements.at<float>(0) : 1);
    const Real zero = zero_point ? zero_point.load<Real>(at[3]) : 0;
    if (!is_narrow(output.elements.dtype)) return output.elements.store_float(output.first + at[0], (x - zero) * unit);
    const Real quotient = is_dynamic && unit == 0 ? 0 : x / unit;
    const Real code = is_integer(output.elements.dtype) ? std::rint(quotient) + zero : quotient;
    output.elements.store_code(output.first + at[0], static_cast<float>(code), saturate);
  }
};

template <class Real>
struct FindScale {
  using State = Real;
  Part input, scale, tensor_scale;
  Real divisor;
  Real least;
  bool rounds_up;

  OPDIFF_HD Real start(const Offsets<2>& /*row*/) const { return 0; }
  OPDIFF_HD void add(Real& amax, const Offsets<2>& at) const { merge(amax, std::fabs(input.load<Real>(at[0]))); }
  OPDIFF_HD void merge(Real& amax, const Real& other) const { amax = other > amax || std::isnan(other) ? other : amax; }
  OPDIFF_HD void finish(Real& amax, const Offsets<2>& at) const {
    Real ideal = amax / divisor / (tensor_scale ? tensor_scale.elements.at<float>(0) : 1);
    if (ideal < least) ideal = least;
    const Elements& to = scale.elements;
    if (to.dtype.bits == 32) return to.store_float(scale.first + at[1], ideal);
    if (to.dtype.code == OPDIFF_DL_E8M0) {
      constexpr std::uint64_t kFraction = (std::uint64_t{1} << 52) - 1;
      const auto bits = with_bits_of<std::uint64_t>(static_cast<double>(ideal));
      ideal = static_cast<Real>(
          with_bits_of<double>((rounds_up && !std::isnan(ideal) ? bits + kFraction : bits) & ~kFraction));
    }
    to.store_code(scale.first + at[1], static_cast<float>(ideal), true);
  }
};

template <class Visitor>
void visit_real(const Context& context, Visitor visitor) {
  visit_float(context.Call::dtype(), [&]<class T>() { visitor.template operator()<Acc<T>>(); });
}

bool is_one_of(DLDataType dtype, std::initializer_list<DLDataType> choices) {
  return std::ranges::any_of(choices, [&](DLDataType choice) { return same(dtype, choice); });
}

bool is_code(DLDataType dtype) { return is_narrow(dtype) && dtype.code != OPDIFF_DL_E8M0; }

DLDataType codes_of(const Context& context) {
  const DLDataType dtype = arguments::dtype_named(context.text("dtype"));
  require(is_code(dtype), "dtype must be an integer or a float of 8 or 4 bits, and not e8m0");
  return dtype;
}

Part tensor_scale_of(const Context& context) {
  if (!context.has_input("tensor_scale")) return {};
  const Tensor tensor = context.any_input("tensor_scale");
  require(tensor.rank() == 0 && same(tensor.dtype, plugin::kF32), "tensor_scale must be an f32 with no axes");
  return {Elements(tensor)};
}

struct Scaling {
  Tensor scale;
  Tensor zero_point;  ///< With no address if there is none.
};

Scaling given_scaling(const Context& context, const Blocks& blocks, DLDataType codes) {
  using namespace plugin;
  const Tensor scale = context.any_input("scale");
  require(is_one_of(scale.dtype, {kF32, kF16, kBF16, kE8M0, kE4M3}), "scale has the wrong dtype");
  require(!context.has_attr("block_size") || scale.shape == blocks.grid, "scale needs an element for each block");
  Tensor zero_point{nullptr, scale.dtype, scale.shape, scale.strides};
  if (context.has_input("zero_point")) {
    zero_point = context.any_input("zero_point");
    require(is_integer(codes) && is_integer(zero_point.dtype) && zero_point.dtype.bits <= 32 &&
                zero_point.shape == scale.shape,
            "zero_point must be integers of the scale's shape, for integer codes");
  }
  return {scale.expand(blocks.grid), zero_point.expand(blocks.grid)};
}

void rescale(const Context& context, const Blocks& blocks, const Tensor& output, const Tensor& input,
             const Scaling& scaling) {
  const bool is_dynamic = !context.has_input("scale");
  const bool saturate = !context.has_attr("saturate") || context.flag("saturate");
  const Part tensor_scale = tensor_scale_of(context);
  visit_real(context, [&]<class Real>() {
    for (const Piece& piece : blocks.pieces) {
      for_each(context,
               walk(piece.shape, {piece.element_strides(output), piece.element_strides(input),
                                  piece.block_strides(scaling.scale), piece.block_strides(scaling.zero_point)}),
               Rescale<Real>{piece.elements_of(output), piece.elements_of(input), piece.blocks_of(scaling.scale),
                             piece.blocks_of(scaling.zero_point), tensor_scale, saturate, is_dynamic},
               {.cost = 8});
    }
  });
}

void quantize(const Context& context) {
  const Tensor input = context.input("input");
  const Blocks blocks(context, input.shape);
  const Scaling scaling = given_scaling(context, blocks, codes_of(context));
  write_codes(context, context.output("output", codes_of(context), input.shape),
              [&](const Tensor& codes) { rescale(context, blocks, codes, input, scaling); });
}

void dequantize(const Context& context) {
  const Tensor input = context.any_input("input");
  require(is_code(input.dtype) || same(input.dtype, plugin::kI32), "the input must be codes of 8 or 4 bits, or i32");
  const Blocks blocks(context, input.shape);
  const Scaling scaling = given_scaling(context, blocks, input.dtype);
  rescale(context, blocks, context.output("output", context.Call::dtype(), input.shape), input, scaling);
}

void find_scales(const Context& context, const Blocks& blocks, const Tensor& scale, const Tensor& input) {
  const DLDataType codes = codes_of(context);
  const Minifloat format = Minifloat::of(codes);
  const bool rounds_up = context.text("scale_rounding") == "ceil";
  double divisor = is_integer(codes) ? (1 << (codes.bits - 1)) - 1 : format.value(format.largest);
  if (same(scale.dtype, plugin::kE8M0) && !rounds_up) divisor = std::ldexp(1, std::ilogb(divisor));
  Sizes places;
  for (Index axis = 0; axis < input.rank(); ++axis) places.push_back(2 * axis + 1);
  visit_real(context, [&]<class Real>() {
    for (const Piece& piece : blocks.pieces) {
      reduce(context, piece.shape, places, {piece.element_strides(input), piece.block_strides(scale)},
             FindScale<Real>{piece.elements_of(input), piece.blocks_of(scale), tensor_scale_of(context),
                             static_cast<Real>(divisor), static_cast<Real>(context.real("min_scale")), rounds_up});
    }
  });
}

void dynamic_quantize(const Context& context) {
  const Tensor input = context.input("input");
  const Blocks blocks(context, input.shape);
  const DLDataType scale_dtype = arguments::dtype_named(context.text("scale_dtype"));
  const std::string_view rounding = context.text("scale_rounding");
  require(codes_of(context).code != kDLUInt, "the codes must have a sign");
  require(is_one_of(scale_dtype, {plugin::kF32, plugin::kE8M0, plugin::kE4M3}),
          "scale_dtype must be f32, e8m0 or e4m3");
  require(!context.has_input("tensor_scale") || same(scale_dtype, plugin::kE4M3), "tensor_scale needs e4m3 scales");
  require(rounding == "floor" || (rounding == "ceil" && same(scale_dtype, plugin::kE8M0)),
          "scale_rounding must be floor or, for e8m0 scales, ceil");
  require(context.real("min_scale") >= 0 && std::isfinite(context.real("min_scale")),
          "min_scale must be finite and not negative");
  const Tensor scale = context.output("scale", scale_dtype, blocks.grid);
  find_scales(context, blocks, scale, input);
  write_codes(context, context.output("output", codes_of(context), input.shape), [&](const Tensor& codes) {
    rescale(context, blocks, codes, input, {scale, {nullptr, scale.dtype, scale.shape, scale.strides}});
  });
}

const Registration kQuantize("quantize", quantize, nullptr);
const Registration kDequantize("dequantize", dequantize, nullptr);
const Registration kDynamicQuantize("dynamic_quantize", dynamic_quantize, nullptr);

}  // namespace
}  // namespace opdiff::kernels::quantization
