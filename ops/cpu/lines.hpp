// Runs a line of a body's steps as vector code. ops/kernels/core/launch.hpp says how a body asks for that.
#pragma once

#include <cmath>

#include "ops/kernels/core/walk.hpp"

#if defined(__x86_64__) && !defined(__clang__)
#define OPDIFF_WIDE __attribute__((target("avx2,fma"), optimize("O3"), flatten, noinline))
#if __GLIBC_PREREQ(2, 35)
// The C library has vector forms of these, good to 4 ulp, but declares them only under -ffast-math.
#define OPDIFF_HAS_VECTOR_FORM noexcept __attribute__((simd("notinbranch")))
extern "C" {
float erff(float) OPDIFF_HAS_VECTOR_FORM;
float expf(float) OPDIFF_HAS_VECTOR_FORM;
float expm1f(float) OPDIFF_HAS_VECTOR_FORM;
float log1pf(float) OPDIFF_HAS_VECTOR_FORM;
float logf(float) OPDIFF_HAS_VECTOR_FORM;
float powf(float, float) OPDIFF_HAS_VECTOR_FORM;
float tanhf(float) OPDIFF_HAS_VECTOR_FORM;
}
#endif
#else
#define OPDIFF_WIDE
#endif

namespace opdiff::kernels::executor {

/// Whether this processor can run a function that is OPDIFF_WIDE.
inline bool has_wide_lanes() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return true;
#endif
}

/// Loops over [0, count) whose turns are independent.
struct Lanes {
  static constexpr Index kWidth = 16;

  template <class Turn>
  static OPDIFF_HD void each(Index count, const Turn& turn) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (Index i = 0; i < count; ++i) turn(i);
  }

  /// `add(state, i)` goes to one of several states, which start as `state`, an identity of `merge`.
  template <class State, class Add, class Merge>
  static OPDIFF_HD State fold(Index count, State state, const Add& add, const Merge& merge) {
    State states[kWidth];
    for (State& one : states) one = state;
    Index first = 0;
    for (; first + kWidth <= count; first += kWidth) {
#pragma GCC unroll 1
      for (Index lane = 0; lane < kWidth; ++lane) add(states[lane], first + lane);
    }
    for (; first < count; ++first) add(state, first);
    for (const State& one : states) merge(state, one);
    return state;
  }

  template <class A, class Term>
  static OPDIFF_HD A sum(Index count, const Term& term) {
    return fold(
        count, A{0}, [&](A& total, Index i) { total += term(i); }, [](A& total, A more) { total += more; });
  }

  /// It passes over NaN.
  template <class A, class Term>
  static OPDIFF_HD A highest(Index count, const Term& term) {
    const auto raise = [](A& top, A other) { top = other > top ? other : top; };
    return fold(
        count, static_cast<A>(-INFINITY), [&](A& top, Index i) { raise(top, term(i)); }, raise);
  }
};

/// Calls `use.template operator()<Pace>()` if the line's pace is among the wanted. Returns whether it is.
template <auto Wanted, std::size_t Choice = 0, std::size_t N, class Use>
bool at_known_pace(const Walk<N>& steps, const Use& use) {
  constexpr Index kShortestLine = 8;
  if constexpr (Choice == Wanted.size()) {
    return false;
  } else {
    if (steps.strides(0) != Wanted[Choice]) return at_known_pace<Wanted, Choice + 1>(steps, use);
    if (steps.size(0) < kShortestLine || !has_wide_lanes()) return false;
    use.template operator()<Wanted[Choice]>();
    return true;
  }
}

template <auto Pace, class Body, std::size_t N>
OPDIFF_HD void step_in_own_mode(const Body& body, const Offsets<N>& at, Index count) {
  in_own_mode(body,
              [&]() OPDIFF_INLINE { Lanes::each(count, [&](Index i) OPDIFF_INLINE { body(moved(at, Pace, i)); }); });
}

// Each takes its body by value: no store can alias a copy, so its members stay in registers.

template <auto Pace, class Body, std::size_t N>
OPDIFF_WIDE void step_along(const Body body, const Offsets<N> at, Index count) {
  step_in_own_mode<Pace>(body, at, count);
}

template <class Body, class Helper, std::size_t N>
OPDIFF_WIDE bool own_line(const Body body, Helper& helper, const Offsets<N> at, const Offsets<N> pace, Index count) {
  return body.line(helper, at, pace, count);
}

template <auto Pace, class Reducer, std::size_t N>
OPDIFF_WIDE void add_along(const Reducer reducer, typename Reducer::State& total, const Offsets<N> at, Index count) {
  using State = typename Reducer::State;
  if constexpr (requires { reducer.add_line(Lanes(), total, at, count); }) {
    if (reducer.add_line(Lanes(), total, at, count)) return;
    for (Index i = 0; i < count; ++i) reducer.add(total, moved(at, Pace, i));
  } else {
    reducer.merge(total,
                  Lanes::fold(
                      count, reducer.start(at), [&](State& state, Index i) { reducer.add(state, moved(at, Pace, i)); },
                      [&](State& state, const State& more) { reducer.merge(state, more); }));
  }
}

template <auto Pace, class Reducer, std::size_t N>
OPDIFF_WIDE void apply_along(const Reducer reducer, const typename Reducer::State state, const Offsets<N> at,
                             Index count) {
  Lanes::each(count, [&](Index i) { reducer.apply(state, moved(at, Pace, i)); });
}

/// One term of each of `count` rows.
template <auto Pace, class Reducer, std::size_t N>
OPDIFF_WIDE void add_across(const Reducer reducer, typename Reducer::State* states, const Offsets<N> at, Index count) {
  Lanes::each(count, [&](Index i) { reducer.add(states[i], moved(at, Pace, i)); });
}

}  // namespace opdiff::kernels::executor
