// Vector code for the softmaxes and cross_entropy.
#pragma once

#include "ops/cpu/vector/exponentials.hpp"
#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/softmax/cross_entropy.hpp"
#include "ops/kernels/softmax/softmax.hpp"

namespace opdiff::kernels {

template <class T>
inline constexpr auto kVectorStridesAlongRow<softmax::Softmax<T>> = strides_for<T>({Offsets<2>{1, 1}});

template <class T>
inline constexpr auto kVectorStridesAlongRow<softmax::SoftmaxGradient<T>> = strides_for<T>({Offsets<2>{1, 1}});

template <class T>
inline constexpr auto kVectorStridesAlongRow<cross_entropy::Normalize<T>> = strides_for<T>({cross_entropy::At{
    1, 0, 0, 1, 0, 0}});

template <class T>
struct OwnTerms<softmax::Softmax<T>> {
  static bool add(const softmax::Softmax<T>& reducer, ExponentialSum<T>& sum, const Offsets<2>& at, Index count) {
    return include_line(sum, reducer.input + at[0], count);
  }
};

template <class T>
struct OwnTerms<cross_entropy::Normalize<T>> {
  static bool add(const cross_entropy::Normalize<T>& reducer, ExponentialSum<T>& sum, const cross_entropy::At& at,
                  Index count) {
    return include_line(sum, reducer.loss.input + at[cross_entropy::kInput], count);
  }
};

/// Along the classes and without smoothing, the target alone differs from the rest.
template <HasVectorCode T>
struct OwnLine<cross_entropy::Gradient<T>> {
  static bool run(const cross_entropy::Gradient<T>& body, const cross_entropy::At& at, const cross_entropy::At& strides,
                  Index count) {
    using namespace cross_entropy;
    const Loss<T>& loss = body.loss;
    const Index target = loss.targets[at[kTarget]];
    if (strides != At{1, 0, 0, 1, 1, 0} || loss.smoothing != 0 || !body.counts(target)) return false;
    const Acc<T> all = loss.weight(target) * body.of_sample(at);
    const Sample<Acc<T>> sample = loss.samples[at[kSample]];
    simd::each(count, [&](Index i) {
      body.grad_input[at[kResult] + i] =
          T(std::exp((loss.input[at[kInput] + i] - sample.top) - sample.log_total) * all);
    });
    const Index place = target - at[kClass];
    if (within(place, count)) body(moved(at, strides, place));
    return true;
  }
};

}  // namespace opdiff::kernels
