// The reducers that turn scores into probabilities, and back.
#pragma once

#include "ops/kernels/softmax/exponentials.hpp"

namespace opdiff::kernels {

template <class A>
struct MaskedSoftmax : Exponentials<A> {
  using State = ExponentialSum<A>;
  A* scores;
  const std::uint8_t* visible;  ///< May be null.
  Index first_query;
  bool causal;

  OPDIFF_HD A score(const Offsets<4>& at) const {
    const auto [own, entry, query, key] = at;
    const bool hidden = (causal && key > first_query + query) || (visible != nullptr && visible[entry] == 0);
    return hidden ? static_cast<A>(-INFINITY) : scores[own];
  }
  OPDIFF_HD void add(State& sum, const Offsets<4>& at) const { sum.include(score(at), 1); }
  OPDIFF_HD void finish(State& sum, const Offsets<4>& /*row*/) const {
    // A query that sees no key gets probabilities of 0.
    if (sum.top == static_cast<A>(-INFINITY)) sum.top = 0;
    sum.total = sum.denominator();
  }
  OPDIFF_HD void apply(const State& sum, const Offsets<4>& at) const {
    scores[at[0]] = std::exp(score(at) - sum.top) / sum.total;
  }
};

/// Turns the gradients of the probabilities into those of the scores.
template <class A>
struct ThroughSoftmax : Sums<A> {
  using State = typename Sums<A>::State;
  static constexpr Batching kBatching = packs_of<A>(2);
  const A* probabilities;
  A* gradients;

  bool takes(const Packing& packing) const { return packing.suits(probabilities, 0) && packing.suits(gradients, 0); }
  template <class At>
  OPDIFF_HD void add(State& sum, const At& at) const {
    const auto p = load(probabilities, at, 0), g = load(gradients, at, 0);
    unrolled<kStepsIn<At>>([&](int i) { sum[0] += p[i] * g[i]; });
  }
  OPDIFF_HD void finish(State& /*sum*/, const Offsets<1>& /*row*/) const {}
  template <class At>
  OPDIFF_HD void apply(const State& sum, const At& at) const {
    const auto p = load(probabilities, at, 0), g = load(gradients, at, 0);
    store(gradients, at, 0, [&](int i) { return p[i] * (g[i] - sum[0]); });
  }
};

}  // namespace opdiff::kernels
