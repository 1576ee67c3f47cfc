#include "ops/kernels/normalization.hpp"

#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {
namespace {

enum Operand { kInput, kGroup, kOutput, kWeight, kBias, kOperands };
using At = Offsets<kOperands>;
/// Within a group, with parameters for each element or for all.
template <class T>
inline constexpr auto kInGroup = paces_for<T>({At{1, 0, 1, 1, 1}, At{1, 0, 1, 1, 0}, At{1, 0, 1, 0, 1},
                                               At{1, 0, 1, 0, 0}});

/// With the statistics that are stored.
template <class T>
struct Normalize {
  using A = Acc<T>;
  static constexpr auto kPaces = kInGroup<T>;
  static constexpr Batching kBatching = packs_of<T>(1);
  const T *input, *weight, *bias;
  GroupStatistics<A>* statistics;
  T* output;

  bool takes(const Packing& packing) const {
    return packing.repeats(kGroup) && packing.suits(input, kInput) && packing.suits(output, kOutput) &&
           packing.suits(weight, kWeight) && packing.suits(bias, kBias);
  }
  template <class Steps>
  OPDIFF_HD void operator()(const Steps& at) const {
    const GroupStatistics<A>& group = statistics[first_of(at)[kGroup]];
    put(group.mean, group.scale, at);
  }
  template <class Steps>
  OPDIFF_HD void put(A mean, A scale, const Steps& at) const {
    const auto x = load(input, at, kInput);
    const auto factor = load_or(weight, at, kWeight, 1), term = load_or(bias, at, kBias, -0.0F);
    store(output, at, kOutput, [&](int i) { return (x[i] - mean) * (scale * factor[i]) + term[i]; });
  }
};

/// Measures a group, and then normalizes it while it is still in the cache. The mean and the squared deviations of a
/// few elements at a time are merged by Chan's rule. Uncentered, the mean stays 0.
template <class T>
struct MeasureAndNormalize {
  using A = Acc<T>;
  struct State {
    A count, mean;
    A squares;  ///< After `finish`, the scale.
  };
  static constexpr auto kTermPaces = kInGroup<T>;
  static constexpr Batching kBatching = packs_of<T>(2);
  Normalize<T> normalize;
  A count, eps;
  bool centered;

  bool takes(const Packing& packing) const { return normalize.takes(packing); }
  OPDIFF_HD State start(const At& /*row*/) const { return {}; }

  template <class Steps>
  OPDIFF_HD void add(State& moments, const Steps& at) const {
    constexpr int kCount = kStepsIn<Steps>;
    const auto x = load(normalize.input, at, kInput);
    State more{kCount, 0, 0};
    if (centered) {
      unrolled<kCount>([&](int i) { more.mean += x[i]; });
      more.mean /= kCount;
    }
    unrolled<kCount>([&](int i) { more.squares += (x[i] - more.mean) * (x[i] - more.mean); });
    merge(moments, more);
  }
  bool add_line(auto lanes, State& moments, const At& at, Index length) const {
    const auto x = [&](Index i) { return static_cast<A>(normalize.input[at[kInput] + i]); };
    const A mean = centered ? lanes.template sum<A>(length, x) / static_cast<A>(length) : 0;
    merge(moments, {static_cast<A>(length), mean,
                    lanes.template sum<A>(length, [&](Index i) { return (x(i) - mean) * (x(i) - mean); })});
    return true;
  }

  OPDIFF_HD void merge(State& moments, const State& more) const {
    if (more.count == 0) return;
    const A step = more.mean - moments.mean;
    const A shift = step * (more.count / (moments.count + more.count));
    moments.squares += more.squares + step * (shift * moments.count);
    moments.mean += shift;
    moments.count += more.count;
  }
  OPDIFF_HD void finish(State& moments, const At& row) const {
    const A variance = moments.squares / count;
    moments.squares = 1 / std::sqrt(variance + eps);
    normalize.statistics[row[kGroup]] = {moments.mean, variance, moments.squares};
  }
  template <class Steps>
  OPDIFF_HD void apply(const State& moments, const Steps& at) const {
    normalize.put(moments.mean, moments.squares, at);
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

void normalize(const Context& context, const Norm& norm) {
  const Tensor input = norm.view(context.input("input"));
  const Tensor weight = norm.parameter(context, "weight");
  const Tensor bias = norm.parameter(context, "bias");
  const Tensor statistics = norm.statistics(context);
  const Tensor output = norm.view(context.output("output", context.input("input").shape));
  if (input.count() == 0) return;
  if constexpr (executor::kIsGpu) {
    if (normalize_dense_rows(context, norm, output)) return;
  }
  const Sizes strides[] = {input.strides, statistics.strides, output.strides, weight.strides, bias.strides};
  visit_float(input.dtype, [&]<class T>() {
    using A = Acc<T>;
    const Normalize<T> body{input.data<T>(), weight.data<T>(), bias.data<T>(), statistics.data<GroupStatistics<A>>(),
                            output.data<T>()};
    if (!norm.measures) return for_each(context, walk(norm.shape, strides), body);
    reduce(context, norm.shape, norm.group_axes, strides,
           MeasureAndNormalize<T>{body, static_cast<A>(norm.group_size()), static_cast<A>(norm.eps), norm.centered}, 4);
  });
}

}  // namespace opdiff::kernels
