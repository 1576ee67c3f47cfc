// The kernels that turn scores into probabilities, and back.
#pragma once

#include "ops/kernels/softmax/exponentials.hpp"

namespace opdiff::kernels {

template <class A>
struct MaskedSoftmax : Exponentials<A> {
  using State = ExponentialSum<A>;
  A* scores;
  const std::uint8_t* visible;  ///< May be null.
  Index lowest, highest;        ///< Of a key's place less the query's in the block.
  A* lse;                       ///< May be null.
  Index keys;

  OPDIFF_HD A score(const Offsets<4>& at) const {
    const auto [own, entry, query, key] = at;
    const bool hidden = key - query < lowest || key - query > highest || (visible != nullptr && visible[entry] == 0);
    return hidden ? static_cast<A>(-INFINITY) : scores[own];
  }
  OPDIFF_HD void add(State& sum, const Offsets<4>& at) const { sum.include(score(at), 1); }
  OPDIFF_HD void finish(State& sum, const Offsets<4>& row) const {
    if (lse != nullptr) lse[row[0] / keys] = sum.top + std::log(sum.total);
    // A query that sees no key gets probabilities of 0.
    if (sum.top == static_cast<A>(-INFINITY)) sum.top = 0;
    sum.total = sum.denominator();
  }
  OPDIFF_HD void apply(const State& sum, const Offsets<4>& at) const {
    scores[at[0]] = std::exp(score(at) - sum.top) / sum.total;
  }
};

/// `tanhs` come as the scores over the cap, and stay for the backward pass.
template <class A>
struct CapScores {
  A* scores;
  A* tanhs;
  A cap;
  bool adds;

  OPDIFF_HD void operator()(const Offsets<1>& at) const {
    const A share = tanhs[at[0]] = std::tanh(tanhs[at[0]]);
    scores[at[0]] = cap * share + (adds ? scores[at[0]] : 0);
  }
};

template <class A>
struct ThroughCap {
  A* gradients;
  const A* tanhs;

  OPDIFF_HD void operator()(const Offsets<1>& at) const { gradients[at[0]] *= 1 - tanhs[at[0]] * tanhs[at[0]]; }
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
