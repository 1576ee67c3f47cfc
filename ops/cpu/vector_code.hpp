// How a kernel body gets vector code on a CPU: the file of its family in ops/cpu/vector specializes one of these.
//
// A "line" is a run of steps along a walk's fastest axis, and its "strides" are how far each operand moves in a step.
#pragma once

#include "ops/cpu/simd.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

/// In f64 a CPU runs just what a GPU runs, and so tests that.
template <class T>
concept HasVectorCode = sizeof(T) < 8;

/// A list for the next three. It is empty for Half too, of whose conversions compilers make no vector code.
template <class T, std::size_t N, std::size_t Count>
constexpr auto strides_for(const Offsets<N> (&strides)[Count]) {
  std::array<Offsets<N>, HasVectorCode<T> && !std::is_same_v<T, Half> ? Count : 0> kept{};
  for (std::size_t i = 0; i != kept.size(); ++i) kept[i] = strides[i];
  return kept;
}

inline constexpr std::array<Offsets<1>, 0> kNoStrides{};

/// The strides at which a line of a body's steps is compiled as a vector loop.
template <class Body>
inline constexpr auto kVectorStrides = kNoStrides;

/// The same for a reducer's terms, and for one term of each of many rows. Its `start` must not depend on the row.
template <class Reducer>
inline constexpr auto kVectorStridesAlongRow = kNoStrides;
template <class Reducer>
inline constexpr auto kVectorStridesAcrossRows = kNoStrides;

struct NoOwnCode {};

/// Other code for a line of a body's steps: `bool run(body, first, strides, count)`, which returns false to leave the
/// line to its steps. One object serves many lines in turn.
template <class Body>
struct OwnLine : NoOwnCode {};

/// Other code for a line of a reducer's terms, at one of its kVectorStridesAlongRow:
/// `static bool add(reducer, state, first, count)`, which returns false to leave them to the reducer.
template <class Reducer>
struct OwnTerms : NoOwnCode {};

template <class Own>
concept HasOwnCode = !std::is_base_of_v<NoOwnCode, Own>;

template <class Out, class In, class Function, std::size_t... Input>
inline constexpr auto kVectorStrides<MapBody<Out, In, Function, Input...>> =
    strides_for<In>({Offsets<sizeof...(Input) + 1>{1, (Input * 0 + 1)...}});

}  // namespace opdiff::kernels
