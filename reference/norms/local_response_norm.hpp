// local_response_norm: output[n, c, ...] = input[n, c, ...] / scale[c]^beta, where
// scale[c] = k + alpha / size * the sum of input^2 over the channels from c - size / 2 to c + (size - 1) / 2.
#pragma once

#include "harness/definition/op.hpp"
#include "harness/screen/index_vector.hpp"

namespace opdiff {

/// From `first` up to, but without, `end`.
struct Channels {
  std::int64_t first;
  std::int64_t end;
};

struct ResponseNorm {
  Tensor input;
  std::int64_t size;
  double alpha;
  double beta;
  double k;

  Channels around(std::int64_t c, std::int64_t before, std::int64_t after) const {
    return {c - std::min(c, before), c + 1 + std::min(input.size(1) - 1 - c, after)};
  }
  Channels window(std::int64_t c) const { return around(c, size / 2, (size - 1) / 2); }
  /// The channels whose window holds c.
  Channels users(std::int64_t c) const { return around(c, (size - 1) / 2, size / 2); }

  template <class Index>
  NumberAt<Index> scale(const Index& at) const {
    const Channels channels = window(at[1]);
    SumAt<Index> squares;
    for (std::int64_t c = channels.first; c < channels.end; ++c) {
      const auto x = input(at.with(1, c));
      squares.add(staged(x * x));
    }
    return staged(k + alpha * squares.total() / size);
  }

  template <class Number>
  Number divisor(const Number& scale) const {
    return staged(pow(scale, beta));
  }

  template <class Index>
  NumberAt<Index> output(const Index& at) const {
    return input(at) / divisor(scale(at));
  }

  /// grad_input[c] = grad[c] / scale[c]^beta
  ///                 - 2 alpha beta / size * input[c] * the sum over the users of c of grad * output / scale
  template <class Index, class Put>
  void put_gradients(const Tensor& grad, const Index& start, std::int64_t count, Put put) const {
    const Channels needed{users(start[1]).first, users(start[1] + count - 1).end};
    std::vector<NumberAt<Index>> direct;
    std::vector<NumberAt<Index>> shared;
    direct.reserve(needed.end - needed.first);
    shared.reserve(needed.end - needed.first);
    for (std::int64_t c = needed.first; c < needed.end; ++c) {
      const Index at = start.with(1, c);
      const auto x = input(at);
      const auto g = grad(at);
      const auto its_scale = scale(at);
      const auto its_divisor = divisor(its_scale);
      direct.push_back(staged(g / its_divisor));
      // Kernels read the output or start from the direct part, and the two overflow at different points.
      const auto from_output = g * stored(x / its_divisor) / its_scale;
      shared.push_back(staged(either(from_output, direct.back() * (x / its_scale))));
    }
    const NumberAt<Index> factor = 2 * Num(alpha) * beta / size;
    for (std::int64_t c = start[1]; c < start[1] + count; ++c) {
      const Channels channels = users(c);
      SumAt<Index> sum;
      for (std::int64_t j = channels.first; j < channels.end; ++j) sum.add(shared[j - needed.first]);
      const auto total = sum.total();
      const auto x = input(start.with(1, c));
      // Of the two orders, one may underflow and the other overflow.
      const auto through_scales = either(factor * x * total, factor * (x * total));
      put(start.with(1, c), direct[c - needed.first] - staged(through_scales));
    }
  }
};

// In local_response_norm_screen.cpp. `cost` is that of an element.
Screen screen_of_response(const ResponseNorm& norm, double cost);
Screen screen_of_response_gradient(const ResponseNorm& norm, const Tensor& grad, double cost);

}  // namespace opdiff
