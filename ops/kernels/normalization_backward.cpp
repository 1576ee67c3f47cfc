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

  OPDIFF_HD A scale(const At& at) const { return statistics[at[kGroup]].scale; }
  OPDIFF_HD A deviation(const At& at) const { return input[at[kInput]] - statistics[at[kGroup]].mean; }
  OPDIFF_HD A weighted(const At& at, A x) const { return weight != nullptr ? x * weight[at[kWeight]] : x; }
};

/// A group's means of the weighted upstream gradient, and of that times the standardized input.
template <class A>
struct Means {
  A plain, standardized;
};

template <class T>
struct Project : Sums<Acc<T>, 2> {
  using A = Acc<T>;
  using State = typename Sums<A, 2>::State;
  static constexpr auto kTermPaces = kInGroup<T>;
  Terms<T> terms;
  Means<A>* means;
  A count;
  bool centered;

  OPDIFF_HD void add(State& sums, const At& at) const {
    const A g = terms.weighted(at, terms.upstream[at[kUpstream]]);
    sums[0] += g;
    sums[1] += g * terms.deviation(at);
  }
  OPDIFF_HD void finish(State& sums, const At& row) const {
    means[row[kGroup]] = {centered ? sums[0] / count : 0, sums[1] * terms.scale(row) / count};
  }
};

template <class T>
struct InputGradient {
  using A = Acc<T>;
  static constexpr auto kPaces = kInGroup<T>;
  Terms<T> terms;
  const Means<A>* means;  ///< Null where the statistics are given.
  T* grad_input;

  OPDIFF_HD void operator()(const At& at) const {
    const A g = terms.upstream[at[kUpstream]];
    const A scale = terms.scale(at);
    if (means == nullptr) {
      grad_input[at[kResult]] = T(g * terms.weighted(at, scale));
      return;
    }
    const Means<A> mean = means[at[kGroup]];
    const A standardized = terms.deviation(at) * scale;
    grad_input[at[kResult]] = T((terms.weighted(at, g) - mean.plain - standardized * mean.standardized) * scale);
  }
};

template <class T>
struct WeightGradient : Sums<Acc<T>> {
  using State = typename Sums<Acc<T>>::State;
  static constexpr auto kTermPaces = paces_for<T>({At{1, 1, 0, 0, 0}});
  static constexpr auto kRowPaces = paces_for<T>({At{1, 1, 1, 0, 1}});
  Terms<T> terms;
  T* grad_weight;

  OPDIFF_HD void add(State& sum, const At& at) const {
    sum[0] += terms.upstream[at[kUpstream]] * (terms.deviation(at) * terms.scale(at));
  }
  OPDIFF_HD void finish(State& sum, const At& row) const { grad_weight[row[kResult]] = T(sum[0]); }
};

template <class T>
void input_and_weight_gradients(const Context& context, const Norm& norm, const Tensor& upstream) {
  using A = Acc<T>;
  const Tensor input = norm.view(context.input("input"));
  const Tensor weight = norm.parameter(context, "weight");
  const Tensor statistics = norm.statistics(context);
  const Terms<T> terms{input.data<T>(), upstream.data<T>(), weight.data<T>(), statistics.data<GroupStatistics<A>>()};
  Sizes strides[kOperands] = {input.strides, upstream.strides, weight.strides, statistics.strides};

  if (context.wants_grad("input")) {
    const Tensor grad_input = norm.view(context.gradient("input"));
    strides[kResult] = grad_input.strides;
    Means<A>* means = nullptr;
    if (norm.measures && input.count() > 0) {
      means = norm.per_group(context, "means", sizeof(Means<A>)).data<Means<A>>();
      const auto count = static_cast<A>(element_count(pick(norm.shape, norm.group_axes)));
      reduce(context, norm.shape, norm.group_axes, strides, Project<T>{{}, terms, means, count, norm.centered}, 2);
    }
    for_each(context, walk(norm.shape, strides, Order::kMemory), InputGradient<T>{terms, means, grad_input.data<T>()});
  }
  if (context.wants_grad("weight")) {
    const Tensor grad_weight = norm.parameter_view(context.gradient("weight"));
    strides[kResult] = grad_weight.strides;
    reduce(context, norm.shape, join(axis_range(0, norm.parameters_from), axis_range(norm.parameters_to, input.rank())),
           strides, WeightGradient<T>{{}, terms, grad_weight.data<T>()}, 2);
  }
}

}  // namespace

void normalize_backward(const Context& context, const Norm& norm) {
  const Tensor upstream = norm.view(context.grad_output(context.input("input").shape));
  visit_float(upstream.dtype, [&]<class T>() { input_and_weight_gradients<T>(context, norm, upstream); });
  if (context.wants_grad("bias")) sum_into(context, norm.parameter_view(context.gradient("bias")), upstream);
}

}  // namespace opdiff::kernels
