// The norms' gradients, from the statistics that the forward pass left.
#include "ops/kernels/norms/norm_backward.hpp"
#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels {
namespace {

template <class T>
void input_and_weight_gradients(const Context& context, const Norm& norm, const NormTensors& of) {
  using namespace norm_backward;
  using A = Acc<T>;
  const Terms<T> terms{of.input.data<T>(), of.upstream.data<T>(), of.weight.data<T>(),
                       of.statistics.data<GroupStatistics<A>>()};
  Sizes strides[kOperands] = {of.input.strides, of.upstream.strides, of.weight.strides, of.statistics.strides};
  if (of.grad_weight) {
    strides[kResult] = of.grad_weight->strides;
    const Sizes axes = join(axis_range(0, norm.parameters_from), axis_range(norm.parameters_to, of.input.rank()));
    T* const grad_bias = of.grad_bias ? of.grad_bias->data<T>() : nullptr;
    reduce(context, norm.shape, axes, strides, ParameterGradients<T>{{}, terms, of.grad_weight->data<T>(), grad_bias},
           2);
  }
  // Last, since it may take the place of the upstream gradient.
  if (of.grad_input && of.input.count() > 0) {
    strides[kResult] = of.grad_input->strides;
    if (norm.measures) {
      reduce(context, norm.shape, norm.group_axes, strides,
             InputGradient<T>{{}, terms, of.grad_input->data<T>(), static_cast<A>(norm.group_size()), norm.centered},
             4);
    } else {
      for_each(context, walk(norm.shape, strides, Order::kMemory), ScaledGradient<T>{terms, of.grad_input->data<T>()});
    }
  }
}

}  // namespace

void normalize_backward(const Context& context, const Norm& norm) {
  NormTensors of{norm.view(context.input("input")), norm.view(context.grad_output(context.input("input").shape)),
                 norm.parameter(context, "weight"), norm.statistics(context)};
  if (context.wants_grad("input")) of.grad_input = norm.view(context.gradient("input"));
  if (context.wants_grad("weight")) of.grad_weight = norm.parameter_view(context.gradient("weight"));
  if (context.wants_grad("bias")) of.grad_bias = norm.parameter_view(context.gradient("bias"));
  if constexpr (kIsGpu) {
    if (gradients_of_dense_rows(context, norm, of)) return;
  }
  if (of.grad_bias && !of.grad_weight) sum_into(context, *of.grad_bias, of.upstream);
  visit_float(of.input.dtype, [&]<class T>() { input_and_weight_gradients<T>(context, norm, of); });
}

}  // namespace opdiff::kernels
