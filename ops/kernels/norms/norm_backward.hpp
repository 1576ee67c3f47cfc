// The bodies of the norms' backward pass.
#pragma once

#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/norms/normalization.hpp"

namespace opdiff::kernels::norm_backward {

enum Operand { kInput, kUpstream, kWeight, kGroup, kResult, kOperands };
using At = Offsets<kOperands>;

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

}  // namespace opdiff::kernels::norm_backward
