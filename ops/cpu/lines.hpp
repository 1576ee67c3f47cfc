// Runs a line of a body's steps, or of a reducer's terms, as vector code.
#pragma once

#include "ops/cpu/vector_code.hpp"

namespace opdiff::kernels::executor {

/// Calls `use.template operator()<Strides>()` if the line's strides are among the wanted. Returns whether they are.
template <auto Wanted, std::size_t Choice = 0, std::size_t N, class Use>
bool at_known_strides(const Walk<N>& steps, const Use& use) {
  constexpr Index kShortestLine = 8;
  if constexpr (Choice == Wanted.size()) {
    return false;
  } else {
    if (steps.strides(0) != Wanted[Choice]) return at_known_strides<Wanted, Choice + 1>(steps, use);
    if (steps.size(0) < kShortestLine || !simd::is_available()) return false;
    use.template operator()<Wanted[Choice]>();
    return true;
  }
}

template <auto Strides, class Body, std::size_t N>
OPDIFF_HD void step_in_own_mode(const Body& body, const Offsets<N>& at, Index count) {
  in_own_mode(body,
              [&]() OPDIFF_INLINE { simd::each(count, [&](Index i) OPDIFF_INLINE { body(moved(at, Strides, i)); }); });
}

// Each takes its body by value: no store can alias a copy, so its members stay in registers.

template <auto Strides, class Body, std::size_t N>
OPDIFF_WIDE void step_along(const Body body, const Offsets<N> at, Index count) {
  step_in_own_mode<Strides>(body, at, count);
}

template <class Body, std::size_t N>
OPDIFF_WIDE bool own_line(const Body body, OwnLine<Body>& own, const Offsets<N> at, const Offsets<N> strides,
                          Index count) {
  return own.run(body, at, strides, count);
}

template <auto Strides, class Reducer, std::size_t N>
OPDIFF_WIDE void add_along(const Reducer reducer, typename Reducer::State& total, const Offsets<N> at, Index count) {
  using State = typename Reducer::State;
  if constexpr (HasOwnCode<OwnTerms<Reducer>>) {
    if (OwnTerms<Reducer>::add(reducer, total, at, count)) return;
    for (Index i = 0; i < count; ++i) reducer.add(total, moved(at, Strides, i));
  } else {
    reducer.merge(
        total, simd::fold(
                   count, reducer.start(at), [&](State& state, Index i) { reducer.add(state, moved(at, Strides, i)); },
                   [&](State& state, const State& more) { reducer.merge(state, more); }));
  }
}

template <auto Strides, class Reducer, std::size_t N>
OPDIFF_WIDE void apply_along(const Reducer reducer, const typename Reducer::State state, const Offsets<N> at,
                             Index count) {
  simd::each(count, [&](Index i) { reducer.apply(state, moved(at, Strides, i)); });
}

/// One term of each of `count` rows.
template <auto Strides, class Reducer, std::size_t N>
OPDIFF_WIDE void add_across(const Reducer reducer, typename Reducer::State* states, const Offsets<N> at, Index count) {
  simd::each(count, [&](Index i) { reducer.add(states[i], moved(at, Strides, i)); });
}

}  // namespace opdiff::kernels::executor
