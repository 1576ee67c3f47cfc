// sum, mean and amax.
#include "ops/common/axes.hpp"
#include "ops/cudnn/copy.hpp"

namespace opdiff::cudnn {
namespace {

template <cudnnReduceTensorOp_t Op>
void plan_reduction(Plan& plan, const Library& library) {
  const common::Reduction reduction(plan);
  const Operand& output = reduction.output;
  // cudnnReduceTensor refuses a result as large as its input, which is a copy.
  if (output.shape == reduction.input.shape) {
    plan.call().algorithm("cudnnTransformTensor");
    return add_copy(plan, library, reduction.input, output);
  }
  const cudnnDataType_t type = data_type(plan.call().dtype());
  const auto reduce = created(cudnnCreateReduceTensorDescriptor, cudnnDestroyReduceTensorDescriptor);
  check(cudnnSetReduceTensorDescriptor(reduce.get(), Op, compute_type(type), CUDNN_PROPAGATE_NAN,
                                       CUDNN_REDUCE_TENSOR_NO_INDICES, CUDNN_32BIT_INDICES),
        "cudnnSetReduceTensorDescriptor");
  const Operand& input = reduction.input;
  plan.call().algorithm("cudnnReduceTensor");
  plan.add(
      [=, call = plan.call(), handle = library.handle(), a_desc = plain_tensor(input), c_desc = plain_tensor(output)] {
        // The size depends on the GPU, so it is not known when the plan is made.
        std::size_t bytes = 0;
        check(cudnnGetReductionWorkspaceSize(handle, reduce.get(), a_desc.get(), c_desc.get(), &bytes),
              "cudnnGetReductionWorkspaceSize");
        void* workspace = bytes == 0 ? nullptr : call.workspace("partial results", bytes);
        return [=, a = input.address(), c = output.address()] {
          check(cudnnReduceTensor(handle, reduce.get(), nullptr, 0, workspace, bytes, one(type), a_desc.get(), a,
                                  zero(type), c_desc.get(), c),
                "cudnnReduceTensor");
        };
      });
}

const Offer sum("sum", plan_reduction<CUDNN_REDUCE_TENSOR_ADD>);
const Offer mean("mean", plan_reduction<CUDNN_REDUCE_TENSOR_AVG>);
const Offer amax("amax", plan_reduction<CUDNN_REDUCE_TENSOR_MAX>);

}  // namespace
}  // namespace opdiff::cudnn
