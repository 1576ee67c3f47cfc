#include "ops/kernels/normalization.hpp"

#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {
namespace {

/// Welford's running mean and sum of squared deviations, merged by Chan's rule. Uncentered, the mean stays 0.
template <class T>
struct Measure {
  using A = Acc<T>;
  struct State {
    Index count;
    A mean, squares;
  };
  static constexpr auto kTermPaces = paces_for<T>({Offsets<2>{1, 0}});
  const T* input;
  GroupStatistics<A>* statistics;
  A eps;
  bool centered;

  OPDIFF_HD State start(const Offsets<2>& /*row*/) const { return {}; }
  OPDIFF_HD void add(State& moments, const Offsets<2>& at) const {
    const A x = input[at[0]];
    const A step = x - moments.mean;
    ++moments.count;
    if (centered) moments.mean += step * (1 / static_cast<A>(moments.count));
    moments.squares += step * (x - moments.mean);
  }
  bool add_line(auto lanes, State& moments, const Offsets<2>& at, Index count) const {
    const auto x = [&](Index i) { return static_cast<A>(input[at[0] + i]); };
    const A mean = centered ? lanes.template sum<A>(count, x) / static_cast<A>(count) : 0;
    merge(moments, {count, mean, lanes.template sum<A>(count, [&](Index i) { return (x(i) - mean) * (x(i) - mean); })});
    return true;
  }

  OPDIFF_HD void merge(State& moments, const State& more) const {
    if (more.count == 0) return;
    const A step = more.mean - moments.mean;
    const A shift = step * (static_cast<A>(more.count) / static_cast<A>(moments.count + more.count));
    moments.squares += more.squares + step * (shift * static_cast<A>(moments.count));
    moments.mean += shift;
    moments.count += more.count;
  }
  OPDIFF_HD void finish(State& moments, const Offsets<2>& row) const {
    const A variance = moments.squares / static_cast<A>(moments.count);
    statistics[row[1]] = {moments.mean, variance, 1 / std::sqrt(variance + eps)};
  }
};

template <class T>
struct Normalize {
  static constexpr auto kPaces =
      paces_for<T>({Offsets<5>{1, 1, 0, 1, 1}, Offsets<5>{1, 1, 0, 1, 0}, Offsets<5>{1, 1, 0, 0, 0}});
  const T *input, *weight, *bias;
  const GroupStatistics<Acc<T>>* statistics;
  T* output;

  OPDIFF_HD void operator()(const Offsets<5>& at) const {
    const auto [to, from, group, factor, term] = at;
    Acc<T> scale = statistics[group].scale;
    if (weight != nullptr) scale *= weight[factor];
    const Acc<T> scaled = (input[from] - statistics[group].mean) * scale;
    output[to] = T(bias != nullptr ? scaled + bias[term] : scaled);
  }
};

}  // namespace

Tensor Norm::view(const Tensor& tensor) const {
  return tensor.shape.size() == shape.size() ? tensor : tensor.split(1, {shape[1], shape[2]});
}

Tensor Norm::parameter_view(const Tensor& tensor) const {
  require(tensor.shape == parameter_shape, "a parameter or running statistic has the wrong shape");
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

void measure_groups(const Context& context, const Norm& norm) {
  const Tensor input = norm.view(context.input("input"));
  const Tensor statistics = norm.statistics(context);
  if (input.count() == 0) return;
  visit_float(input.dtype, [&]<class T>() {
    using A = Acc<T>;
    reduce(context, norm.shape, norm.group_axes, {input.strides, statistics.strides},
           Measure<T>{input.data<T>(), statistics.data<GroupStatistics<A>>(), static_cast<A>(norm.eps), norm.centered},
           4);
  });
}

void normalize(const Context& context, const Norm& norm) {
  const Tensor input = norm.view(context.input("input"));
  const Tensor weight = norm.parameter(context, "weight");
  const Tensor bias = norm.parameter(context, "bias");
  const Tensor statistics = norm.statistics(context);
  const Tensor output = norm.view(context.output("output", context.input("input").shape));
  visit_float(input.dtype, [&]<class T>() {
    for_each(context,
             walk(norm.shape, {output.strides, input.strides, statistics.strides, weight.strides, bias.strides}),
             Normalize<T>{input.data<T>(), weight.data<T>(), bias.data<T>(), statistics.data<GroupStatistics<Acc<T>>>(),
                          output.data<T>()});
  });
}

}  // namespace opdiff::kernels
