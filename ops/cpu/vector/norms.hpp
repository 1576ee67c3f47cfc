// Vector code for the norms.
#pragma once

#include "ops/cpu/vector/local_response_norm.hpp"
#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/norms/norm_backward.hpp"
#include "ops/kernels/norms/norm_forward.hpp"

namespace opdiff::kernels {

// Within a group, with parameters for each element or for all.
template <class T>
inline constexpr auto kVectorStrides<norm_forward::Normalize<T>> = strides_for<T>(
    {Offsets<5>{1, 0, 1, 1, 1}, Offsets<5>{1, 0, 1, 1, 0}, Offsets<5>{1, 0, 1, 0, 1}, Offsets<5>{1, 0, 1, 0, 0}});

template <class T>
inline constexpr auto kVectorStridesAlongRow<norm_forward::MeasureAndNormalize<T>> =
    kVectorStrides<norm_forward::Normalize<T>>;

template <class T>
inline constexpr auto kVectorStrides<norm_backward::ScaledGradient<T>> = strides_for<T>({Offsets<5>{1, 1, 1, 0, 1},
                                                                                         Offsets<5>{1, 1, 0, 0, 1}});

template <class T>
inline constexpr auto kVectorStridesAlongRow<norm_backward::InputGradient<T>> =
    kVectorStrides<norm_backward::ScaledGradient<T>>;

template <class T>
inline constexpr auto kVectorStridesAlongRow<norm_backward::ParameterGradients<T>> = strides_for<T>({Offsets<5>{1, 1, 0,
                                                                                                                0, 0}});

template <class T>
inline constexpr auto kVectorStridesAcrossRows<norm_backward::ParameterGradients<T>> = strides_for<T>({Offsets<5>{
    1, 1, 1, 0, 1}});

template <class T>
struct OwnTerms<norm_forward::MeasureAndNormalize<T>> {
  using Reducer = norm_forward::MeasureAndNormalize<T>;
  using A = Acc<T>;

  static bool add(const Reducer& reducer, typename Reducer::State& moments, const Offsets<5>& at, Index count) {
    const auto x = [&](Index i) { return static_cast<A>(reducer.normalize.input[at[norm_forward::kInput] + i]); };
    const A mean = reducer.centered ? simd::sum<A>(count, x) / static_cast<A>(count) : 0;
    const A squares = simd::sum<A>(count, [&](Index i) { return (x(i) - mean) * (x(i) - mean); });
    reducer.merge(moments, {static_cast<A>(count), mean, squares});
    return true;
  }
};

}  // namespace opdiff::kernels
