#include "ops/cudnn/graph_builder.hpp"

#include "ops/cudnn/finite.hpp"
#include "ops/cudnn/installation.hpp"

namespace opdiff::cudnn {
namespace {

cudnnDataType_t element_type(DLDataType dtype) {
  return plugin::same(dtype, plugin::kI32) ? CUDNN_DATA_INT32 : data_type(dtype);
}

Value described(const Sizes& shape, const Sizes& strides, cudnnDataType_t type, std::int64_t id, std::int64_t alignment,
                std::optional<Descriptor::Name> flag) {
  Descriptor tensor = Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
                          .set(CUDNN_ATTR_TENSOR_DATA_TYPE, type)
                          .set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
                          .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
                          .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
                          .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, alignment);
  const bool yes = true;
  if (flag) tensor.set(*flag, CUDNN_TYPE_BOOLEAN, 1, &yes);
  return {tensor.finalize("describing a tensor"), shape, strides};
}

template <class Number>
Operand on_the_host(Number value, DLDataType dtype, std::size_t rank) {
  struct alignas(16) Held {
    Number value;
  };
  return {.shape = Sizes(rank, 1),
          .strides = Sizes(rank, 1),
          .dtype = dtype,
          .alignment = alignof(Held),
          .address = [held = std::make_shared<Held>(Held{value})]() -> void* { return held.get(); }};
}

Descriptor pointwise_function(cudnnPointwiseMode_t mode, cudnnDataType_t computed_in) {
  return Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
      .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, computed_in);
}

}  // namespace

Operand tidied(Operand operand) {
  plugin::supported_if(!operand.empty(), "cuDNN has no empty tensors");
  std::int64_t past = 1;
  for (std::size_t axis = operand.shape.size(); axis-- > 0;) {
    if (operand.shape[axis] == 1) operand.strides[axis] = past;
    plugin::supported_if(operand.strides[axis] > 0, "cuDNN needs positive strides, so it takes no broadcast axis");
    past = std::max(past, operand.shape[axis] * operand.strides[axis]);
  }
  return operand;
}

Operand flipped(Operand matrices) {
  std::swap(matrices.shape.end()[-1], matrices.shape.end()[-2]);
  std::swap(matrices.strides.end()[-1], matrices.strides.end()[-2]);
  return matrices;
}

Value GraphBuilder::tensor(const Operand& operand, bool by_value) {
  operands_.push_back(operand);
  return described(operand.shape, operand.strides, element_type(operand.dtype), std::ssize(operands_),
                   operand.alignment, by_value ? std::optional(CUDNN_ATTR_TENSOR_IS_BY_VALUE) : std::nullopt);
}

Value GraphBuilder::read(const Operand& operand) {
  inputs_.push_back({operand, false});
  return tensor(operand, false);
}

Value GraphBuilder::read_mask(const Operand& operand) {
  inputs_.push_back({operand, true});
  return tensor(operand, false);
}

Value GraphBuilder::scalar(float value, std::size_t rank) {
  return tensor(on_the_host(value, plugin::kF32, rank), true);
}

Value GraphBuilder::scalar(std::int32_t value, std::size_t rank) {
  return tensor(on_the_host(value, plugin::kI32, rank), true);
}

Value GraphBuilder::transient(const Sizes& shape, cudnnDataType_t type, const Sizes& strides) {
  return described(shape, strides.empty() ? common::contiguous(shape) : strides, type, ++last_transient_id_, 16,
                   CUDNN_ATTR_TENSOR_IS_VIRTUAL);
}

Value GraphBuilder::pointwise(const Descriptor& function, const std::vector<Value>& operands, const Value& result) {
  constexpr Descriptor::Name kOperands[] = {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                            CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  Descriptor operation = Descriptor(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
                             .set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function)
                             .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result.descriptor);
  for (std::size_t place = 0; place < operands.size(); ++place)
    operation.set(kOperands[place], operands[place].descriptor);
  add(operation.finalize("describing a pointwise operation"));
  return result;
}

Value GraphBuilder::pointwise(cudnnPointwiseMode_t mode, const std::vector<Value>& operands, const Value& result,
                              cudnnDataType_t computed_in) {
  return pointwise(pointwise_function(mode, computed_in).finalize("describing a function"), operands, result);
}

Value GraphBuilder::pointwise(cudnnPointwiseMode_t mode, const std::vector<Value>& operands, cudnnDataType_t type) {
  return pointwise(mode, operands, transient(operands[0].shape, type), type);
}

Value GraphBuilder::indices(const Value& like, std::int64_t axis, cudnnDataType_t type, cudnnDataType_t computed_in) {
  const Descriptor function = pointwise_function(CUDNN_POINTWISE_GEN_INDEX, computed_in)
                                  .set(CUDNN_ATTR_POINTWISE_AXIS, axis)
                                  .finalize("describing a function");
  return pointwise(function, {like}, transient(like.shape, type));
}

Value GraphBuilder::reduce(cudnnReduceTensorOp_t how, const Value& x, const Value& result) {
  const Descriptor function = Descriptor(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
                                  .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, 1, &how)
                                  .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_DATA_FLOAT)
                                  .finalize("describing a reduction");
  add(Descriptor(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, function)
          .set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x.descriptor)
          .set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result.descriptor)
          .finalize("describing a reduction"));
  return result;
}

Value GraphBuilder::product(const Value& a, const Value& b, const Value& result, const ProductSizes& sizes) {
  const Descriptor function = Descriptor(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
                                  .set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_DATA_FLOAT)
                                  .finalize("describing a product");
  Descriptor operation = Descriptor(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
                             .set(CUDNN_ATTR_OPERATION_MATMUL_DESC, function)
                             .set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a.descriptor)
                             .set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b.descriptor)
                             .set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result.descriptor);
  if (sizes.m) operation.set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, sizes.m->descriptor);
  if (sizes.n) operation.set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC, sizes.n->descriptor);
  if (sizes.k) operation.set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC, sizes.k->descriptor);
  add(operation.finalize("describing a product"));
  return result;
}

Value GraphBuilder::transpose(const Value& x, cudnnDataType_t type) {
  const Operand view = flipped({.shape = x.shape, .strides = x.strides});
  Value result = transient(view.shape, type, view.strides);
  add(Descriptor(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x.descriptor)
          .set(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, result.descriptor)
          .finalize("describing a transpose"));
  return result;
}

void GraphBuilder::add_to(Plan& plan, const Library& library, const std::string& result) const {
  const auto reads_finite = [inputs = inputs_, &library, call = plan.call()] {
    return std::ranges::all_of(inputs, [&](const Input& input) {
      return input.is_mask ? is_finite_or_masked(input.operand, library, call)
                           : is_finite(input.operand, library, call);
    });
  };
  add_operation(plan, library, {result, operations_, operands_, reads_finite, [&library] { check_compiler(library); }});
}

}  // namespace opdiff::cudnn
