// A block's probabilities, and the gradients of its scores.
#include "ops/kernels/attention.hpp"
#include "ops/kernels/core/contract.hpp"
#include "ops/kernels/exponentials.hpp"

namespace opdiff::kernels {
namespace {

template <class A>
struct MaskedSoftmax : Exponentials<A> {
  using State = ExponentialSum<A>;
  static constexpr auto kTermPaces = paces_for<A>({Offsets<4>{1, 0, 0, 1}});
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
  bool add_line(auto lanes, State& sum, const Offsets<4>& at, Index count) const {
    const Index seen = causal ? lesser(first_query + at[2] - at[3] + 1, count) : count;
    return visible == nullptr && seen > 0 && sum.include_line(lanes, scores + at[0], seen);
  }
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
  static constexpr auto kTermPaces = paces_for<A>({Offsets<1>{1}});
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

}  // namespace

Tensor Attention::probabilities(const Box& block) const {
  Tensor result = context_.scratch("probabilities", acc_dtype(query.dtype), block.size);
  const Tensor entries = mask.slice(block);
  const bool additive = is_float(mask.dtype);
  multiply(context_, result, queries_of(query, block), transposed(keys_of(key, block)),
           {.scale = scale, .addend = additive ? &entries : nullptr});

  const Index last = result.rank() - 1;
  visit_float(query.dtype, [&]<class T>() {
    reduce(context_, result.shape, {last},
           {result.strides, entries.strides, coordinate(last + 1, last - 1), coordinate(last + 1, last)},
           MaskedSoftmax<Acc<T>>{{},
                                 result.data<Acc<T>>(),
                                 additive ? nullptr : entries.data<std::uint8_t>(),
                                 block.start[last - 1],
                                 causal},
           kExpCost);
  });
  return result;
}

Tensor Attention::score_gradients(const Box& block, const Tensor& upstream) const {
  const Tensor weights = probabilities(block);
  Tensor result = context_.scratch("score gradients", weights.dtype, block.size);
  multiply(context_, result, queries_of(upstream, block), transposed(keys_of(value, block)));
  visit_float(query.dtype, [&]<class T>() {
    reduce(context_, result.shape, {result.rank() - 1}, {result.strides},
           ThroughSoftmax<Acc<T>>{{}, weights.data<Acc<T>>(), result.data<Acc<T>>()});
  });
  return result;
}

}  // namespace opdiff::kernels
