// The online softmax: a row's largest score, and the sum of its exponentials about that score, in one pass.
#pragma once

#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {

inline constexpr Index kExpCost = 6;

template <class A>
struct ExponentialSum {
  A top;
  A total;

  OPDIFF_HD void include(A other_top, A other_total) {
    if (other_top > top) {
      total = total * std::exp(top - other_top) + other_total;
      top = other_top;
    } else {
      // The difference of two equal infinities would be NaN.
      total += other_top == top ? other_total : other_total * std::exp(other_top - top);
    }
  }

  /// For a CPU: the top first, so that the exponentials need no branch.
  template <class Lanes, class T>
  bool include_line(Lanes lanes, const T* scores, Index count) {
    const A own_top = lanes.template highest<A>(count, [&](Index i) { return static_cast<A>(scores[i]); });
    if (!std::isfinite(own_top)) return false;
    include(own_top, lanes.template sum<A>(count, [&](Index i) { return std::exp(scores[i] - own_top); }));
    return true;
  }

  /// NaN where the top is infinite, as the top's own term is.
  OPDIFF_HD A denominator() const { return total + (top - top); }  // NOLINT(misc-redundant-expression)
};

/// A base that gives a reducer the State, `start` and `merge` of an ExponentialSum.
template <class A>
struct Exponentials {
  using State = ExponentialSum<A>;

  template <class Row>
  OPDIFF_HD State start(const Row& /*row*/) const {
    return {static_cast<A>(-INFINITY), 0};
  }
  OPDIFF_HD void merge(State& sum, const State& more) const { sum.include(more.top, more.total); }
};

}  // namespace opdiff::kernels
