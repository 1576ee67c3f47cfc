// The kernel bodies of cross_entropy.
#pragma once

#include "ops/kernels/exponentials.hpp"

namespace opdiff::kernels::cross_entropy {

/// What the passes over one sample's classes leave for later ones.
template <class A>
struct Sample {
  A top, log_total;
  A all_surprises, all_weights;  ///< Sums over the classes, taken only for label smoothing.
};

/// The operands of each walk.
enum Operand { kInput, kSample, kTarget, kClass, kResult, kUpstream, kOperands };
using At = Offsets<kOperands>;

template <class T>
struct Loss {
  using A = Acc<T>;
  const T* input;
  Indices targets;
  const T* weights;  ///< May be null.
  Sample<A>* samples;
  A* total_weight;  ///< Null unless the loss is a mean.
  Index classes, class_stride, weight_stride, ignored;
  A smoothing;

  OPDIFF_HD A weight(Index c) const { return weights != nullptr ? A(weights[c * weight_stride]) : A(1); }
  /// -log softmax, of the class that lies `step` classes on.
  OPDIFF_HD A surprise(const At& at, Index step = 0) const {
    const Sample<A>& sample = samples[at[kSample]];
    return sample.log_total - (input[at[kInput] + step * class_stride] - sample.top);
  }
};

template <class T>
struct Normalize : Exponentials<Acc<T>> {
  using State = ExponentialSum<Acc<T>>;
  static constexpr auto kTermPaces = paces_for<T>({At{1, 0, 0, 1, 0, 0}});
  Loss<T> loss;

  OPDIFF_HD void add(State& sum, const At& at) const { sum.include(loss.input[at[kInput]], 1); }
  bool add_line(auto lanes, State& sum, const At& at, Index count) const {
    return sum.include_line(lanes, loss.input + at[kInput], count);
  }
  OPDIFF_HD void finish(State& sum, const At& row) const {
    loss.samples[row[kSample]] = {sum.top, std::log(sum.denominator()), 0, 0};
  }
};

template <class T>
struct Smooth : Sums<Acc<T>, 2> {
  using State = typename Sums<Acc<T>, 2>::State;
  Loss<T> loss;

  OPDIFF_HD void add(State& sums, const At& at) const {
    sums[0] += loss.weight(at[kClass]) * loss.surprise(at);
    sums[1] += loss.weight(at[kClass]);
  }
  OPDIFF_HD void finish(State& sums, const At& row) const {
    loss.samples[row[kSample]].all_surprises = sums[0];
    loss.samples[row[kSample]].all_weights = sums[1];
  }
};

/// Sums the losses and the targets' weights: of all samples, or of each alone.
template <class T>
struct Total : Sums<Acc<T>, 2> {
  using A = Acc<T>;
  using State = typename Sums<A, 2>::State;
  Loss<T> loss;
  T* output;

  OPDIFF_HD void add(State& sums, const At& at) const {
    const Index target = loss.targets[at[kTarget]];
    if (target == loss.ignored) return;
    if (!within(target, loss.classes)) {
      sums[0] = static_cast<A>(NAN);
      return;
    }
    const A own = loss.weight(target) * loss.surprise(at, target);
    const A spread = loss.smoothing / static_cast<A>(loss.classes) * loss.samples[at[kSample]].all_surprises;
    sums[0] += (1 - loss.smoothing) * own + spread;
    sums[1] += loss.weight(target);
  }
  OPDIFF_HD void finish(State& sums, const At& row) const {
    if (loss.total_weight != nullptr) *loss.total_weight = sums[1];
    output[row[kResult]] = T(loss.total_weight != nullptr ? sums[0] / sums[1] : sums[0]);
  }
};

template <class T>
struct Gradient {
  using A = Acc<T>;
  Loss<T> loss;
  const T* upstream;
  T* grad_input;

  OPDIFF_HD void operator()(const At& at) const {
    const Index target = loss.targets[at[kTarget]];
    grad_input[at[kResult]] = T(target == loss.ignored || !within(target, loss.classes) ? A(0) : of(at, target));
  }

  /// Along the classes and without smoothing, the target alone differs from the rest.
  bool line(auto lanes, At at, const At& pace, Index count) const requires Hastened<T> {
    const Index target = loss.targets[at[kTarget]];
    if (pace != At{1, 0, 0, 1, 1, 0} || loss.smoothing != 0) return false;
    if (target == loss.ignored || !within(target, loss.classes)) return false;
    const A all = loss.weight(target) * of_sample(at);
    const Sample<A> sample = loss.samples[at[kSample]];
    lanes.each(count, [&](Index i) {
      grad_input[at[kResult] + i] = T(std::exp((loss.input[at[kInput] + i] - sample.top) - sample.log_total) * all);
    });
    const Index place = target - at[kClass];
    for (const Operand moving : {kInput, kClass, kResult}) at[moving] += place;
    if (within(place, count)) (*this)(at);
    return true;
  }

  OPDIFF_HD A of_sample(const At& at) const {
    const A g = upstream[at[kUpstream]];
    return loss.total_weight != nullptr ? g / *loss.total_weight : g;
  }

  OPDIFF_HD A of(const At& at, Index target) const {
    const A g = of_sample(at);
    A all = (1 - loss.smoothing) * loss.weight(target) * g;
    A own = at[kClass] == target ? all : A(0);
    if (loss.smoothing != 0) {
      const A spread = loss.smoothing / static_cast<A>(loss.classes);
      all += spread * loss.samples[at[kSample]].all_weights * g;
      own += spread * loss.weight(at[kClass]) * g;
    }
    return std::exp(-loss.surprise(at)) * all - own;
  }
};

}  // namespace opdiff::kernels::cross_entropy
