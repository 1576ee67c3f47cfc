// The bodies of local_response_norm.
#pragma once

#include "ops/kernels/core/launch.hpp"
#include "ops/kernels/core/math.hpp"

namespace opdiff::kernels::lrn {

template <class T>
struct Neighbourhood {
  using A = Acc<T>;
  const T* input;
  Index channels, channel_stride;
  Index before, after;  ///< An even size reaches one channel further back than forward.
  A alpha_per_channel, beta, k;
  bool by_roots;  ///< For the usual beta of 3/4, where no scale can be negative.

  OPDIFF_HD A divisor(A scale) const {
    return by_roots ? std::sqrt(scale) * std::sqrt(std::sqrt(scale)) : power(scale, beta);
  }

  /// The input is operand 1.
  template <class At>
  OPDIFF_HD std::array<A, kStepsIn<At>> scales(const At& at, Index channel) const {
    std::array<A, kStepsIn<At>> squares{};
    const Index last = lesser(after, channels - 1 - channel);
    for (Index step = -lesser(before, channel); step <= last; ++step) {
      const auto x = load(input + step * channel_stride, at, 1);
      unrolled<kStepsIn<At>>([&](int i) { squares[i] += x[i] * x[i]; });
    }
    unrolled<kStepsIn<At>>([&](int i) { squares[i] = k + alpha_per_channel * squares[i]; });
    return squares;
  }
};

template <class T>
struct Normalize {
  static constexpr int kFirstCoordinate = 2;
  Neighbourhood<T> near;
  T* output;

  template <class At>
  OPDIFF_HD void put(const At& at, const Acc<T>* scales) const {
    const auto x = load(near.input, at, 1);
    store(output, at, 0, [&](int i) OPDIFF_INLINE { return x[i] / near.divisor(scales[i]); });
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    put(at, near.scales(at, first_of(at)[2]).data());
  }
};

/// What each element of the output passes back: to its own input, and, through its scale, to each of its neighbours.
template <class A>
struct Shares {
  A *own, *neighbours;
};

template <class T>
struct ShareOut {
  static constexpr int kFirstCoordinate = 3;
  Neighbourhood<T> near;
  const T* upstream;
  Shares<Acc<T>> shares;
  Index first_channel;

  template <class At>
  OPDIFF_HD void put(const At& at, const Acc<T>* scales) const {
    const auto x = load(near.input, at, 1), g = load(upstream, at, 2);
    Acc<T> own[kStepsIn<At>];
    store(shares.own, at, 0, [&](int i) OPDIFF_INLINE { return own[i] = g[i] / near.divisor(scales[i]); });
    store(shares.neighbours, at, 0, [&](int i) OPDIFF_INLINE { return own[i] * (x[i] / scales[i]); });
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    put(at, near.scales(at, first_channel + first_of(at)[3]).data());
  }
};

template <class T>
struct Collect {
  static constexpr int kFirstCoordinate = 3;
  Neighbourhood<T> near;
  Shares<Acc<T>> shares;
  Index share_stride;
  T* grad_input;
  Index first_channel;

  /// Calls `use(shares)` for the channels that have this one as a neighbour, moved to this one's offsets.
  template <class Use>
  OPDIFF_HD void each_giver(Index channel, const Use& use) const {
    const Index last = lesser(near.before, near.channels - 1 - (first_channel + channel));
    for (Index step = -lesser(near.after, first_channel + channel); step <= last; ++step) {
      use(shares.neighbours + step * share_stride);
    }
  }
  template <class At>
  OPDIFF_HD void put(const At& at, const Acc<T>* sums) const {
    const auto x = load(near.input, at, 1);
    const auto own = load(shares.own, at, 2);
    store(grad_input, at, 0, [&](int i) { return own[i] - 2 * near.alpha_per_channel * near.beta * x[i] * sums[i]; });
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    Acc<T> sums[kStepsIn<At>] = {};
    each_giver(first_of(at)[3], [&](const Acc<T>* giver) OPDIFF_INLINE {
      const auto given = load(giver, at, 2);
      unrolled<kStepsIn<At>>([&](int i) { sums[i] += given[i]; });
    });
    put(at, sums);
  }
};

}  // namespace opdiff::kernels::lrn
