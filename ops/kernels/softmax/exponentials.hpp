// The online softmax: a row's largest score, and the sum of its exponentials about that score, in one pass.
#pragma once

#include "ops/kernels/core/math.hpp"
#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {

inline constexpr Index kExpCost = 6;

/// For scores of type T.
template <class T>
struct ExponentialSum {
  using A = Acc<T>;
  A top;
  A total;

  OPDIFF_HD void include(A other_top, A other_total) {
    const bool rises = other_top > top;
    const A lower = rises ? top : other_top;
    if (rises) top = other_top;
    // The difference of two equal infinities would be NaN.
    const A ratio = lower == top ? 1 : exp_of_difference<T>(lower, top);
    total = rises ? total * ratio + other_total : total + other_total * ratio;
  }

  /// The top first, so that the total is scaled once for all.
  template <int Count, class Scores>
  OPDIFF_HD void include_all(const Scores& scores) {
    if constexpr (Count == 1) return include(scores[0], 1);
    const A old_top = top;
    unrolled<Count>([&](int i) { top = std::fmax(top, scores[i]); });
    const A shift = std::isinf(top) ? 0 : top;
    total *= exp_of_difference<T>(old_top, shift);
    unrolled<Count>([&](int i) OPDIFF_INLINE { total += exp_of_difference<T>(scores[i], shift); });
  }

  /// NaN where the top is infinite, as the top's own term is.
  OPDIFF_HD A denominator() const { return total + (top - top); }  // NOLINT(misc-redundant-expression)
};

/// A base that gives a reducer the State, `start` and `merge` of an ExponentialSum.
template <class T>
struct Exponentials {
  using State = ExponentialSum<T>;

  template <class Row>
  OPDIFF_HD State start(const Row& /*row*/) const {
    return {static_cast<Acc<T>>(-INFINITY), 0};
  }
  OPDIFF_HD void merge(State& sum, const State& more) const { sum.include(more.top, more.total); }
};

}  // namespace opdiff::kernels
