// The bodies of the norms' forward pass.
#pragma once

#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/norms/normalization.hpp"

namespace opdiff::kernels::norm_forward {

enum Operand { kInput, kGroup, kOutput, kWeight, kBias, kOperands };
using At = Offsets<kOperands>;

/// With the statistics that are stored.
template <class T>
struct Normalize {
  using A = Acc<T>;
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

}  // namespace opdiff::kernels::norm_forward
