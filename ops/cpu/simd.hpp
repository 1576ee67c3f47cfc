// Loops over [0, count) whose turns are independent. Inside an OPDIFF_WIDE function they become vector code.
#pragma once

#include <cmath>

#include "ops/kernels/core/portable.hpp"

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

namespace opdiff::kernels::simd {

/// Whether this processor can run a function that is OPDIFF_WIDE.
inline bool is_available() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return true;
#endif
}

inline constexpr Index kWidth = 16;

template <class Turn>
OPDIFF_HD void each(Index count, const Turn& turn) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (Index i = 0; i < count; ++i) turn(i);
}

/// `add(state, i)` goes to one of several states, which start as `state`, an identity of `merge`.
template <class State, class Add, class Merge>
OPDIFF_HD State fold(Index count, State state, const Add& add, const Merge& merge) {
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
OPDIFF_HD A sum(Index count, const Term& term) {
  return fold(
      count, A{0}, [&](A& total, Index i) { total += term(i); }, [](A& total, A more) { total += more; });
}

/// It passes over NaN.
template <class A, class Term>
OPDIFF_HD A highest(Index count, const Term& term) {
  const auto raise = [](A& top, A other) { top = other > top ? other : top; };
  return fold(
      count, static_cast<A>(-INFINITY), [&](A& top, Index i) { raise(top, term(i)); }, raise);
}

}  // namespace opdiff::kernels::simd
