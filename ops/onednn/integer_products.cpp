// int_matmul and int_conv.
#include "ops/arguments/products.hpp"
#include "ops/onednn/filters.hpp"

namespace opdiff::onednn {
namespace {

bool has_isa(dnnl_cpu_isa_t wanted) { return (dnnl_get_effective_cpu_isa() & wanted) == wanted; }

void require_exact_products(const Operand& weights) {
  plugin::supported_if(weights.dtype.code == kDLInt, "oneDNN's integer weights are i8");
  plugin::supported_if(
      !has_isa(dnnl_cpu_isa_sse41) || has_isa(dnnl_cpu_isa_avx512_core_vnni) || has_isa(dnnl_cpu_isa_avx2_vnni),
      "oneDNN documents that its int8 products saturate on a CPU without VNNI");
}

/// oneDNN reads a zero point as an i32, and is told beforehand which arguments have one.
class ZeroPoints {
 public:
  ZeroPoints(Plan& plan, Builder& builder, const char* weights) {
    for (const auto& [name, role] : {std::pair("input", DNNL_ARG_SRC), std::pair(weights, DNNL_ARG_WEIGHTS)}) {
      const std::string input = std::string(name) + "_zero_point";
      if (!plan.call().has_input(input)) continue;
      const Operand given = plan.input_of_any_dtype(input);
      plugin::supported_if(given.shape.empty(), "this backend gives oneDNN one zero point for a tensor");
      const Tensor wide = Builder::tensor(plan.temporary("i32 " + input, {}, plugin::kI32));
      builder.reorder(Builder::tensor(given), wide);
      roles_.push_back(role);
      arguments_[DNNL_ARG_ATTR_ZERO_POINTS | role] = wide;
    }
  }

  const std::vector<int>& roles() const { return roles_; }
  Builder::Arguments with(const Operand& source, const Operand& weights) const {
    Builder::Arguments all = arguments_;
    all[DNNL_ARG_SRC] = Builder::tensor(source);
    all[DNNL_ARG_WEIGHTS] = Builder::tensor(weights);
    return all;
  }

 private:
  std::vector<int> roles_;
  Builder::Arguments arguments_;
};

void plan_int_matmul(Plan& plan, const Library& library) {
  const Sizes shape = arguments::int_matmul_shape(plan.call());
  const Operand input = plan.input_of_any_dtype("input").with_rank(shape.size());
  const Operand other = plan.input_of_any_dtype("other").with_rank(shape.size());
  require_exact_products(other);
  plugin::supported_if(!input.empty() && !other.empty(), "oneDNN does not define a product of an empty tensor");
  Builder builder(plan, library);
  if (builder.offer({kPlain, kTransposed, kBlocked})) return;

  const auto layout = builder.variant_is(kTransposed) ? common::transposed : common::contiguous;
  const Desc source(input.shape, type_of(input.dtype), layout(input.shape));
  const Desc weights = builder.variant_is(kBlocked) ? Desc(other.shape, Type::s8, Format::any)
                                                    : Desc(other.shape, Type::s8, layout(other.shape));
  const Tensor output = Builder::tensor(plan.output("output", shape, common::contiguous(shape), plugin::kI32));
  const ZeroPoints zeros(plan, builder, "other");
  builder.add("output", library.with_zero_points(zeros.roles()).forward<dnnl::matmul>(source, weights, output.desc),
              zeros.with(input, other), {{DNNL_ARG_DST, output}});
}

void plan_int_conv(Plan& plan, const Library& library) {
  const Sizes shape = arguments::int_conv_shape(plan.call());
  const arguments::Convolution conv(plan.call());
  const Operand input = plan.input_of_any_dtype("input");
  const Operand filters = as_filters(plan.input_of_any_dtype("weight"), conv);
  require_exact_products(filters);
  common::require_32_bit_window(conv.window);
  Builder builder(plan, library);
  if (builder.offer({kPlain, kChannelsLast})) return;

  const Desc source(input.shape, type_of(input.dtype), builder.dense(input.shape));
  const Desc weights = builder.variant_is(kPlain) ? Desc(filters.shape, Type::s8, common::contiguous(filters.shape))
                                                  : Desc(filters.shape, Type::s8, Format::any);
  const Tensor output = Builder::tensor(plan.output("output", shape, builder.dense(shape), plugin::kI32));
  Sizes gaps = conv.window.dilation;
  for (std::int64_t& gap : gaps) --gap;
  const ZeroPoints zeros(plan, builder, "weight");
  const auto primitive =
      library.with_zero_points(zeros.roles())
          .forward<dnnl::convolution_forward>(dnnl::prop_kind::forward_inference, Algorithm::convolution_direct, source,
                                              weights, Desc(), output.desc, conv.window.stride, gaps,
                                              conv.window.padding, conv.window.padding);
  builder.add("output", primitive, zeros.with(input, filters), {{DNNL_ARG_DST, output}});
}

const Offer int_matmul("int_matmul", plan_int_matmul);
const Offer int_conv("int_conv", plan_int_conv);

}  // namespace
}  // namespace opdiff::onednn
