// The reducers of softmax and log_softmax.
#pragma once

#include "ops/kernels/softmax/exponentials.hpp"

namespace opdiff::kernels::softmax {

template <class T>
struct Softmax : Exponentials<T> {
  using State = ExponentialSum<T>;
  static constexpr Batching kBatching = packs_of<T>(4);
  const T* input;
  T* output;
  bool logarithm;

  bool takes(const Packing& packing) const { return packing.suits(input, 0) && packing.suits(output, 1); }
  template <class At>
  OPDIFF_HD void add(State& sum, const At& at) const {
    sum.template include_all<kStepsIn<At>>(load(input, at, 0));
  }
  OPDIFF_HD void finish(State& sum, const Offsets<2>& /*row*/) const {
    sum.total = logarithm ? std::log(sum.denominator()) : 1 / sum.denominator();
  }
  template <class At>
  OPDIFF_HD void apply(const State& sum, const At& at) const {
    const auto x = load(input, at, 0);
    if (logarithm) return store(output, at, 1, [&](int i) { return (x[i] - sum.top) - sum.total; });
    store(output, at, 1, [&](int i) OPDIFF_INLINE { return exp_of_difference<T>(x[i], sum.top) * sum.total; });
  }
};

template <class T>
struct SoftmaxGradient : Sums<Acc<T>> {
  using State = typename Sums<Acc<T>>::State;
  static constexpr Batching kBatching = packs_of<T>(2);
  const T* upstream;
  const T* output;
  T* grad_input;  ///< Laid out as the output is.
  bool logarithm;

  bool takes(const Packing& packing) const {
    return packing.suits(upstream, 0) && packing.suits(output, 1) && packing.suits(grad_input, 1);
  }
  template <class At>
  OPDIFF_HD void add(State& sum, const At& at) const {
    const auto g = load(upstream, at, 0);
    if (logarithm) return unrolled<kStepsIn<At>>([&](int i) { sum[0] += g[i]; });
    const auto y = load(output, at, 1);
    unrolled<kStepsIn<At>>([&](int i) { sum[0] += g[i] * y[i]; });
  }
  OPDIFF_HD void finish(State& /*sum*/, const Offsets<2>& /*row*/) const {}
  template <class At>
  OPDIFF_HD void apply(const State& sum, const At& at) const {
    const auto g = load(upstream, at, 0), y = load(output, at, 1);
    if (logarithm) return store(grad_input, at, 1, [&](int i) OPDIFF_INLINE { return g[i] - std::exp(y[i]) * sum[0]; });
    store(grad_input, at, 1, [&](int i) { return y[i] * (g[i] - sum[0]); });
  }
};

/// A GPU's own kernel for a softmax along the last axis. It does nothing, and says so, unless the rows suit it.
bool of_dense_rows(const Context& context, const Tensor& output, const Tensor& input, bool logarithm);

}  // namespace opdiff::kernels::softmax
