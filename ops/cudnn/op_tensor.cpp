// add, sub, mul, maximum and sqrt, by cudnnOpTensor.
#include "ops/common/axes.hpp"
#include "ops/cudnn/tensors.hpp"

namespace opdiff::cudnn {
namespace {

struct Term {
  Operand values;
  double factor = 1;
};

void add_op_tensor(Plan& plan, const Library& library, cudnnOpTensorOp_t op, const Term& first, const Term& second,
                   const Operand& output) {
  plugin::supported_if(output.shape.size() <= 5, "cudnnOpTensor takes at most 5 axes");
  const cudnnDataType_t type = data_type(plan.call().dtype());
  const auto operation = created(cudnnCreateOpTensorDescriptor, cudnnDestroyOpTensorDescriptor);
  check(cudnnSetOpTensorDescriptor(operation.get(), op, compute_type(type), CUDNN_PROPAGATE_NAN),
        "cudnnSetOpTensorDescriptor");
  plan.call().algorithm("cudnnOpTensor");
  plan.add([=, handle = library.handle(), a_desc = plain_tensor(first.values), b_desc = plain_tensor(second.values),
            c_desc = plain_tensor(output), a_factor = Factor(first.factor), b_factor = Factor(second.factor)] {
    return [=, a = first.values.address(), b = second.values.address(), c = output.address()] {
      check(cudnnOpTensor(handle, operation.get(), a_factor.for_type(type), a_desc.get(), a, b_factor.for_type(type),
                          b_desc.get(), b, zero(type), c_desc.get(), c),
            "cudnnOpTensor");
    };
  });
}

template <cudnnOpTensorOp_t Op>
void plan_binary(Plan& plan, const Library& library) {
  const common::Binary binary(plan);
  Term first{binary.input};
  Term second{binary.other, plan.call().op() == "sub" ? -binary.alpha : binary.alpha};
  // Only the second operand may broadcast, but all three operations commute.
  if (first.values.shape != binary.output.shape) std::swap(first, second);
  plugin::supported_if(first.values.shape == binary.output.shape, "cudnnOpTensor broadcasts only one of its operands");
  add_op_tensor(plan, library, Op, first, second, binary.output);
}

void plan_sqrt(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  plugin::supported_if(!plan.call().backward(), "cudnnOpTensor has no backward pass");
  // The root is of the first operand alone.
  add_op_tensor(plan, library, CUDNN_OP_TENSOR_SQRT, {input}, {input}, plan.output("output", input.shape));
}

const Offer add("add", plan_binary<CUDNN_OP_TENSOR_ADD>);
const Offer sub("sub", plan_binary<CUDNN_OP_TENSOR_ADD>);
const Offer mul("mul", plan_binary<CUDNN_OP_TENSOR_MUL>);
const Offer maximum("maximum", plan_binary<CUDNN_OP_TENSOR_MAX>);
const Offer sqrt("sqrt", plan_sqrt);

}  // namespace
}  // namespace opdiff::cudnn
