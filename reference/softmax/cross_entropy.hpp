// cross_entropy: with p the softmax over the C classes, t the target and s the label smoothing, a sample's loss is
//   -(1 - s) * weight[t] * log p[t] - s / C * sum over c of weight[c] * log p[c],
// or 0 if t is `ignore_index`. The mean divides by the sum of weight[t] over the samples that count.
#pragma once

#include "reference/softmax/softmax.hpp"

namespace opdiff {

struct Loss {
  Tensor input;
  Tensor target;
  Tensor weight;
  int class_axis;
  Groups samples;
  std::int64_t ignored;
  double smoothing;

  std::int64_t classes() const { return input.size(class_axis); }
  Dims sample_of(const Dims& index) const { return concat(index.part(0, class_axis), index.from(class_axis + 1)); }
  Dims index_of(const Dims& sample, std::int64_t c) const {
    return concat(sample.part(0, class_axis), c, sample.from(class_axis));
  }
  Num weighted(std::int64_t c, const Num& x) const { return weight ? weight(c) * x : x; }

  template <class Sample>
  Num of(const Sample& sample) const {
    const std::int64_t t = target.integer(sample);
    if (t == ignored) return 0;
    const Softmax softmax = Softmax::of(input, samples, visited_like(sample, index_of(sample, 0), input));
    const auto surprise = [&](std::int64_t c) {
      return weighted(c, -staged(softmax.log_probability(input(index_of(sample, c)))));
    };
    if (smoothing == 0) return surprise(t);
    Sum all;
    for (std::int64_t c = 0; c < classes(); ++c) all.add(surprise(c));
    return staged((Num(1) - smoothing) * surprise(t)) + staged(Num(smoothing) / classes() * all.total());
  }

  template <class Manner>
  Num total(const Manner& manner) const {
    Sum sum;
    for (const Dims& sample : Indices(target.shape())) {
      if (target.integer(sample) != ignored) sum.add(of(visited_like(manner, sample, target)));
    }
    return sum.total();
  }

  Num total_weight() const {
    Sum sum;
    std::int64_t count = 0;
    for (const Dims& sample : Indices(target.shape())) {
      const std::int64_t t = target.integer(sample);
      if (t == ignored) continue;
      ++count;
      if (weight) sum.add(weight(t));
    }
    return staged(weight ? unless_infinite(sum.total()) : Num(count));
  }

  /// The factor of -log p[c] in a sample's loss.
  Num share(std::int64_t c, std::int64_t t) const {
    if (smoothing == 0) return c == t ? weighted(c, 1) : 0;
    const Num spread = Num(smoothing) / classes();
    return weighted(c, staged(c == t ? Num(1) - smoothing + spread : spread));
  }
};

/// The gradient of one sample's logits.
struct SampleGradient {
  /// `of_loss` is the gradient of the sample's loss.
  template <class First>
  SampleGradient(const Loss& of_all, const First& first, const Num& of_loss)
      : loss(of_all),
        softmax(Softmax::of(loss.input, loss.samples, first)),
        target(loss.target.integer(loss.sample_of(first))),
        upstream(unless_infinite(of_loss)) {
    if (target == loss.ignored) return;
    if (loss.smoothing == 0) {
      total = pull(target);
      return;
    }
    Sum sum;
    for (std::int64_t c = 0; c < loss.classes(); ++c) sum.add(pull(c));
    total = sum.total();
  }

  Num pull(std::int64_t c) const { return staged(unless_infinite(loss.share(c, target)) * upstream); }

  /// `pull_here` is the pull of the element's class.
  template <class Index, class Number>
  Number at(const Index& index, const Number& pull_here) const {
    const Number p = exp(staged(softmax.log_probability(loss.input(index))));
    // Some kernels skip an ignored sample, and others multiply it by 0.
    return target == loss.ignored ? masked(p) : p * total - pull_here;
  }

  const Loss& loss;
  Softmax softmax;
  std::int64_t target;
  Num upstream;
  Num total;
};

/// Gives the SampleGradient of the sample that starts at an index. It refers to `loss`.
inline auto sample_gradients(const Loss& loss, const Tensor& grad, bool mean) {
  return [&loss, grad, mean, of_mean = mean ? grad.flat(0) / loss.total_weight() : Num()](const auto& first) {
    return SampleGradient(loss, first, mean ? of_mean : grad.broadcast(loss.sample_of(first)));
  };
}

/// In cross_entropy_screen.cpp. It refers to `loss`.
Screen screen_of_loss_gradient(const Loss& loss, const Tensor& grad, bool mean);

}  // namespace opdiff
