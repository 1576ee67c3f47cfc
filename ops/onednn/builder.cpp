#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

Desc strided(const Sizes& shape, Type type, const Sizes& strides) {
  return shape.empty() ? Desc({1}, type, Format::x) : Desc(shape, type, strides);
}

}  // namespace

Type type_of(DLDataType dtype) {
  if (plugin::same(dtype, plugin::kF32)) return Type::f32;
  if (plugin::same(dtype, plugin::kF16)) return Type::f16;
  if (plugin::same(dtype, plugin::kBF16)) return Type::bf16;
  if (plugin::same(dtype, plugin::kI32)) return Type::s32;
  if (plugin::same(dtype, plugin::kI8)) return Type::s8;
  if (plugin::same(dtype, plugin::kU8)) return Type::u8;
  throw plugin::Unsupported("on a CPU, oneDNN has i8, u8, i32, f32, f16 and bf16");
}

Builder::Builder(Plan& plan, const Library& library)
    : plan_(plan), library_(library), type_(type_of(plan.call().dtype())) {}

bool Builder::offer(std::initializer_list<const char*> variants) const {
  if (variant_is("")) {
    for (const char* name : variants) plan_.call().offer_variant(name);
    return true;
  }
  plugin::supported_if(std::ranges::any_of(variants, [&](const char* name) { return variant_is(name); }),
                       "the op has no such variant");
  return false;
}

bool Builder::offer_layouts(const Sizes& shape) const {
  return shape.size() >= 3 && shape.size() <= 5 && offer({kPlain, kChannelsLast, kBlocked});
}

Sizes Builder::dense(const Sizes& shape) const {
  return variant_is(kChannelsLast) ? common::channels_last(shape) : common::contiguous(shape);
}

Desc Builder::data(const Sizes& shape) const {
  if (!variant_is(kBlocked)) return desc(shape, dense(shape));
  // The channel blocks that a convolution on this CPU would choose.
  constexpr Format kBlocksOf8[] = {Format::nCw8c, Format::nChw8c, Format::nCdhw8c};
  constexpr Format kBlocksOf16[] = {Format::nCw16c, Format::nChw16c, Format::nCdhw16c};
  const bool avx512 = (dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core) == dnnl_cpu_isa_avx512_core;
  return desc(shape, (avx512 ? kBlocksOf16 : kBlocksOf8)[shape.size() - 3]);
}

dnnl::prop_kind Builder::propagation() const {
  return plan_.call().backward() ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference;
}

Desc Builder::desc(const Sizes& shape, const Sizes& strides) const { return strided(shape, type_, strides); }

Tensor Builder::tensor(const Operand& operand) {
  return {operand, strided(operand.shape, type_of(operand.dtype), operand.strides)};
}

Tensor Builder::reshaped(const Operand& operand, const Sizes& shape) {
  if (operand.empty() || operand.has_layout(common::contiguous)) return tensor(operand.reshaped(shape));
  const Operand copy = plan_.temporary("contiguous " + operand.name, operand.shape);
  reorder(tensor(operand), tensor(copy));
  return tensor(copy.reshaped(shape));
}

Tensor Builder::activation(const std::string& name, const Sizes& shape) const {
  return tensor(plan_.output(name, shape, dense(shape)));
}

Tensor Builder::temporary(const std::string& purpose, const Desc& desc) {
  // Not the element count: a blocked layout pads its channels.
  return {plan_.workspace(purpose, desc.get_size()), desc};
}

void Builder::add(const std::string& result, const dnnl::primitive_desc_base& primitive, const Arguments& reads,
                  const Arguments& writes) {
  plan_.call().algorithm(result + " " + primitive.impl_info_str());

  Arguments arguments;
  // Returns whether the primitive needs a copy of the tensor in another layout.
  const auto bind = [&](int role, const Tensor& tensor) {
    const bool is_attribute = (role & DNNL_ARG_ATTR_ZERO_POINTS) != 0;
    const Desc wanted = is_attribute ? tensor.desc : primitive.query_md(dnnl::query::exec_arg_md, role);
    // An empty tensor is in every layout, and the reorder of 2.6.3 would divide by zero before the op had run.
    const bool differs = wanted != tensor.desc && wanted.get_size() > 0;
    arguments[role] = differs ? temporary("reordered " + tensor.memory.name, wanted) : Tensor{tensor.memory, wanted};
    return differs;
  };
  for (const auto& [role, tensor] : reads) {
    if (bind(role, tensor)) reorder(tensor, arguments[role]);
  }
  std::vector<int> copied_out;
  for (const auto& [role, tensor] : writes) {
    if (bind(role, tensor)) copied_out.push_back(role);
  }
  execute(result, primitive, arguments);
  for (const int role : copied_out) reorder(arguments[role], writes.at(role));
}

void Builder::reorder(const Tensor& from, const Tensor& to) {
  execute("the reorder to " + to.memory.name, library_.reorder(from.desc, to.desc),
          {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

void Builder::execute(const std::string& purpose, const dnnl::primitive_desc_base& primitive, Arguments arguments) {
  if (primitive.scratchpad_desc().get_size() > 0) {
    arguments[DNNL_ARG_SCRATCHPAD] = temporary("scratchpad for " + purpose, primitive.scratchpad_desc());
  }
  plan_.add([&library = library_, primitive, arguments = std::move(arguments)] {
    std::unordered_map<int, dnnl::memory> memories;
    for (const auto& [role, tensor] : arguments) {
      memories.emplace(role, dnnl::memory(tensor.desc, library.engine(), tensor.memory.address()));
    }
    return [kernel = dnnl::primitive(primitive.get()), stream = library.stream(), memories]() mutable {
      kernel.execute(stream, memories);
      stream.wait();
    };
  });
}

}  // namespace opdiff::onednn
