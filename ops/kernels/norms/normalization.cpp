#include "ops/kernels/norms/normalization.hpp"
#include "ops/kernels/norms/norm_forward.hpp"

namespace opdiff::kernels {

Tensor Norm::view(const Tensor& tensor) const {
  return tensor.shape.size() == shape.size() ? tensor : tensor.split(1, {shape[1], shape[2]});
}

Tensor Norm::parameter_view(const Tensor& tensor) const {
  const Sizes own = pick(shape, axis_range(parameters_from, parameters_to));
  return (own == tensor.shape ? tensor : tensor.split(0, own))
      .unsqueeze(parameters_to - parameters_from, static_cast<Index>(shape.size()) - parameters_to)
      .unsqueeze(0, parameters_from);
}

Tensor Norm::parameter(const Context& context, const char* name) const {
  return (context.has_input(name) ? parameter_view(context.input(name)) : Tensor{}).expand(shape);
}

Tensor Norm::per_group(const Context& context, const char* name, Index record_bytes) const {
  Sizes groups = shape;
  for (const Index axis : group_axes) groups[axis] = 1;
  const Index bytes = element_count(shape) == 0 ? 0 : element_count(groups) * record_bytes;
  return Tensor{context.scratch(name, bytes), {}, groups, contiguous_strides(groups)}.expand(shape);
}

Tensor Norm::statistics(const Context& context) const {
  const bool wide = same(context.dtype(), plugin::kF64);
  return per_group(context, "statistics", wide ? sizeof(GroupStatistics<double>) : sizeof(GroupStatistics<float>));
}

void normalize(const Context& context, const Norm& norm) {
  const Tensor input = norm.view(context.input("input"));
  const Tensor weight = norm.parameter(context, "weight");
  const Tensor bias = norm.parameter(context, "bias");
  const Tensor statistics = norm.statistics(context);
  const Tensor output = norm.view(context.output("output", context.input("input").shape));
  if (input.count() == 0) return;
  if constexpr (kIsGpu) {
    if (normalize_dense_rows(context, norm, output)) return;
  }
  const Sizes strides[] = {input.strides, statistics.strides, output.strides, weight.strides, bias.strides};
  visit_float(input.dtype, [&]<class T>() {
    using A = Acc<T>;
    const norm_forward::Normalize<T> body{input.data<T>(), weight.data<T>(), bias.data<T>(),
                                          statistics.data<GroupStatistics<A>>(), output.data<T>()};
    if (!norm.measures) return for_each(context, walk(norm.shape, strides), body);
    reduce(context, norm.shape, norm.group_axes, strides,
           norm_forward::MeasureAndNormalize<T>{body, static_cast<A>(norm.group_size()), static_cast<A>(norm.eps),
                                                norm.centered},
           4);
  });
}

}  // namespace opdiff::kernels
