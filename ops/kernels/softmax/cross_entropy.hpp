// The kernel bodies of cross_entropy.
#pragma once

#include "ops/kernels/softmax/exponentials.hpp"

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
struct Normalize : Exponentials<T> {
  using State = ExponentialSum<T>;
  static constexpr Batching kBatching = packs_of<T>(4);
  Loss<T> loss;

  bool takes(const Packing& packing) const { return packing.suits(loss.input, kInput); }
  template <class Steps>
  OPDIFF_HD void add(State& sum, const Steps& at) const {
    sum.template include_all<kStepsIn<Steps>>(load(loss.input, at, kInput));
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
  static constexpr Batching kBatching = packs_of<T>(1);
  Loss<T> loss;
  const T* upstream;
  T* grad_input;

  /// A pack must run along the classes.
  bool takes(const Packing& packing) const {
    return packing.counts(kClass) && packing.repeats(kSample) && packing.suits(loss.input, kInput) &&
           packing.suits(grad_input, kResult);
  }

  template <class Steps>
  OPDIFF_HD void operator()(const Steps& steps) const {
    const At& at = first_of(steps);
    const auto x = load(loss.input, steps, kInput);
    const Sample<A> sample = loss.samples[at[kSample]];
    const Index target = loss.targets[at[kTarget]];
    const A g = of_sample(at);
    if (!counts(target)) return store(grad_input, steps, kResult, [](int /*i*/) { return A(0); });
    const A own = (1 - loss.smoothing) * loss.weight(target) * g;
    const int place = within(target - at[kClass], kStepsIn<Steps>) ? static_cast<int>(target - at[kClass]) : -1;
    const auto probability = [&](int i) OPDIFF_INLINE { return std::exp((x[i] - sample.top) - sample.log_total); };
    if (loss.smoothing == 0) {
      return store(grad_input, steps, kResult,
                   [&](int i) OPDIFF_INLINE { return probability(i) * own - (i == place ? own : A(0)); });
    }
    const A spread = loss.smoothing / static_cast<A>(loss.classes);
    const A all = own + spread * sample.all_weights * g;
    store(grad_input, steps, kResult, [&](int i) OPDIFF_INLINE {
      return probability(i) * all - ((i == place ? own : A(0)) + spread * loss.weight(at[kClass] + i) * g);
    });
  }

  OPDIFF_HD bool counts(Index target) const { return target != loss.ignored && within(target, loss.classes); }
  OPDIFF_HD A of_sample(const At& at) const {
    const A g = upstream[at[kUpstream]];
    return loss.total_weight != nullptr ? g / *loss.total_weight : g;
  }
};

}  // namespace opdiff::kernels::cross_entropy
