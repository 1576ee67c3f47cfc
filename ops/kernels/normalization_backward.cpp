// The norms' gradients, from the statistics that the forward pass left.
#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/normalization.hpp"

namespace opdiff::kernels {
namespace {

enum Operand { kInput, kUpstream, kWeight, kGroup, kResult, kOperands };
using At = Offsets<kOperands>;
/// Within a group, with a weight for each element or one for all.
template <class T>
inline constexpr auto kInGroup = paces_for<T>({At{1, 1, 1, 0, 1}, At{1, 1, 0, 0, 1}});

template <class T>
struct Terms {
  using A = Acc<T>;
  const T *input, *upstream, *weight;
  const GroupStatistics<A>* statistics;

  bool suit(const Packing& packing) const {
    return packing.repeats(kGroup) && packing.suits(input, kInput) && packing.suits(upstream, kUpstream) &&
           packing.suits(weight, kWeight);
  }
};

/// Where the statistics were given, and so do not depend on the input.
template <class T>
struct ScaledGradient {
  static constexpr auto kPaces = kInGroup<T>;
  static constexpr Batching kBatching = packs_of<T>(1);
  Terms<T> terms;
  T* grad_input;

  bool takes(const Packing& packing) const { return terms.suit(packing) && packing.suits(grad_input, kResult); }
  template <class Steps>
  OPDIFF_HD void operator()(const Steps& at) const {
    const auto g = load(terms.upstream, at, kUpstream), factor = load_or(terms.weight, at, kWeight, 1);
    const Acc<T> scale = terms.statistics[first_of(at)[kGroup]].scale;
    store(grad_input, at, kResult, [&](int i) { return g[i] * (scale * factor[i]); });
  }
};

/// The state is a group's sums, and then its means, of the weighted upstream gradient, and of that times the
/// standardized input.
template <class T>
struct InputGradient : Sums<Acc<T>, 2> {
  using A = Acc<T>;
  using State = typename Sums<A, 2>::State;
  static constexpr auto kTermPaces = kInGroup<T>;
  static constexpr Batching kBatching = packs_of<T>(2);
  Terms<T> terms;
  T* grad_input;
  A count;
  bool centered;

  bool takes(const Packing& packing) const { return terms.suit(packing) && packing.suits(grad_input, kResult); }
  template <class Steps>
  OPDIFF_HD void add(State& sums, const Steps& at) const {
    const auto x = load(terms.input, at, kInput), g = load(terms.upstream, at, kUpstream);
    const auto factor = load_or(terms.weight, at, kWeight, 1);
    const A mean = terms.statistics[first_of(at)[kGroup]].mean;
    unrolled<kStepsIn<Steps>>([&](int i) {
      sums[0] += g[i] * factor[i];
      sums[1] += g[i] * factor[i] * (x[i] - mean);
    });
  }
  OPDIFF_HD void finish(State& sums, const At& row) const {
    sums = {centered ? sums[0] / count : 0, sums[1] * terms.statistics[row[kGroup]].scale / count};
  }
  template <class Steps>
  OPDIFF_HD void apply(const State& means, const Steps& at) const {
    const auto x = load(terms.input, at, kInput), g = load(terms.upstream, at, kUpstream);
    const auto factor = load_or(terms.weight, at, kWeight, 1);
    const GroupStatistics<A> group = terms.statistics[first_of(at)[kGroup]];
    store(grad_input, at, kResult, [&](int i) {
      return input_gradient(g[i] * factor[i], (x[i] - group.mean) * group.scale, means[0], means[1], group.scale);
    });
  }
};

template <class T>
struct ParameterGradients : Sums<Acc<T>, 2> {
  using State = typename Sums<Acc<T>, 2>::State;
  static constexpr auto kTermPaces = paces_for<T>({At{1, 1, 0, 0, 0}});
  static constexpr auto kRowPaces = paces_for<T>({At{1, 1, 1, 0, 1}});
  static constexpr Batching kBatching = packs_of<T>(2);
  Terms<T> terms;
  T* grad_weight;
  T* grad_bias;  ///< May be null.

  bool takes(const Packing& packing) const { return terms.suit(packing); }
  template <class Steps>
  OPDIFF_HD void add(State& sums, const Steps& at) const {
    const auto x = load(terms.input, at, kInput), g = load(terms.upstream, at, kUpstream);
    unrolled<kStepsIn<Steps>>([&](int i) {
      const GroupStatistics<Acc<T>>& group = terms.statistics[offset_of(at, kGroup, i)];
      sums[0] += g[i] * ((x[i] - group.mean) * group.scale);
      sums[1] += g[i];
    });
  }
  OPDIFF_HD void finish(State& sums, const At& row) const {
    grad_weight[row[kResult]] = T(sums[0]);
    if (grad_bias != nullptr) grad_bias[row[kResult]] = T(sums[1]);
  }
};

template <class T>
void input_and_weight_gradients(const Context& context, const Norm& norm, const NormTensors& of) {
  using A = Acc<T>;
  const Terms<T> terms{of.input.data<T>(), of.upstream.data<T>(), of.weight.data<T>(),
                       of.statistics.data<GroupStatistics<A>>()};
  Sizes strides[kOperands] = {of.input.strides, of.upstream.strides, of.weight.strides, of.statistics.strides};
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
  if (of.grad_weight) {
    strides[kResult] = of.grad_weight->strides;
    const Sizes axes = join(axis_range(0, norm.parameters_from), axis_range(norm.parameters_to, of.input.rank()));
    T* const grad_bias = of.grad_bias ? of.grad_bias->data<T>() : nullptr;
    reduce(context, norm.shape, axes, strides, ParameterGradients<T>{{}, terms, of.grad_weight->data<T>(), grad_bias},
           2);
  }
}

}  // namespace

void normalize_backward(const Context& context, const Norm& norm) {
  NormTensors of{norm.view(context.input("input")), norm.view(context.grad_output(context.input("input").shape)),
                 norm.parameter(context, "weight"), norm.statistics(context)};
  if (context.wants_grad("input")) of.grad_input = norm.view(context.gradient("input"));
  if (context.wants_grad("weight")) of.grad_weight = norm.parameter_view(context.gradient("weight"));
  if (context.wants_grad("bias")) of.grad_bias = norm.parameter_view(context.gradient("bias"));
  if constexpr (executor::kIsGpu) {
    if (gradients_of_dense_rows(context, norm, of)) return;
  }
  visit_float(of.input.dtype, [&]<class T>() { input_and_weight_gradients<T>(context, norm, of); });
  if (of.grad_bias && !of.grad_weight) sum_into(context, *of.grad_bias, of.upstream);
}

}  // namespace opdiff::kernels
