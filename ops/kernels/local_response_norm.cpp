// output = x * scale^-beta, where scale = k + alpha * (the mean of x^2 over `size` neighbouring channels).
#include "ops/kernels/core/backend.hpp"
#include "ops/kernels/core/launch.hpp"
#include "ops/kernels/core/math.hpp"

namespace opdiff::kernels {
namespace {

constexpr Index kPowCost = 8;
// The pixels of one channel that a CPU takes at once.
constexpr Index kStretch = 256;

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

  /// Calls `use(i, scale)` for `count` pixels that lie side by side.
  void each_scale(auto lanes, Index offset, Index channel, Index count, const auto& use) const {
    const Index last = lesser(after, channels - 1 - channel);
    for (Index first = 0; first < count; first += kStretch) {
      const Index length = lesser(kStretch, count - first);
      A squares[kStretch] = {};
      for (Index step = -lesser(before, channel); step <= last; ++step) {
        const T* line = input + offset + first + step * channel_stride;
        lanes.each(length, [&](Index i) { squares[i] += static_cast<A>(line[i]) * static_cast<A>(line[i]); });
      }
      lanes.each(length, [&](Index i) { use(first + i, k + alpha_per_channel * squares[i]); });
    }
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

  bool line(auto lanes, const Offsets<3>& at, const Offsets<3>& pace, Index count) const requires Hastened<T> {
    constexpr Offsets<3> kDense{1, 1, 0};
    if (pace != kDense) return false;
    near.each_scale(lanes, at[1], at[2], count, [&](Index i, Acc<T> scale) { put(moved(at, kDense, i), &scale); });
    return true;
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

  bool line(auto lanes, const Offsets<4>& at, const Offsets<4>& pace, Index count) const requires Hastened<T> {
    constexpr Offsets<4> kDense{1, 1, 1, 0};
    if (pace != kDense) return false;
    near.each_scale(lanes, at[1], first_channel + at[3], count,
                    [&](Index i, Acc<T> scale) { put(moved(at, kDense, i), &scale); });
    return true;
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

  bool line(auto lanes, const Offsets<4>& at, const Offsets<4>& pace, Index count) const requires Hastened<T> {
    constexpr Offsets<4> kDense{1, 1, 1, 0};
    if (pace != kDense) return false;
    for (Index first = 0; first < count; first += kStretch) {
      const Index length = lesser(kStretch, count - first);
      Acc<T> sums[kStretch] = {};
      each_giver(at[3], [&](const Acc<T>* giver) {
        lanes.each(length, [&](Index i) { sums[i] += giver[at[2] + first + i]; });
      });
      lanes.each(length, [&](Index i) { put(moved(at, kDense, first + i), sums + i); });
    }
    return true;
  }
};

Tensor checked_input(const Context& context) {
  Tensor input = context.input("input");
  require(input.rank() >= 3, "input needs a batch axis, a channel axis and at least one more");
  require(context.integer("size") > 0, "size must be positive");
  return input;
}

/// Reads the input from the start of `box`.
template <class T>
Neighbourhood<T> neighbourhood(const Context& context, const Tensor& input, const Box& box) {
  using A = Acc<T>;
  const Index size = context.integer("size");
  return {input.slice(box).data<T>(),
          input.shape[1],
          input.strides[1],
          size / 2,
          (size - 1) / 2,
          static_cast<A>(context.real("alpha") / static_cast<double>(size)),
          static_cast<A>(context.real("beta")),
          static_cast<A>(context.real("k")),
          context.real("beta") == 0.75 && context.real("alpha") >= 0 && context.real("k") >= 0};
}

void forward(const Context& context) {
  const Tensor input = checked_input(context);
  const Tensor output = context.output("output", input.shape);
  visit_float(input.dtype, [&]<class T>() {
    for_each(context, walk(input.shape, {output.strides, input.strides, coordinate(input.rank(), 1)}),
             Normalize<T>{neighbourhood<T>(context, input, whole(input.shape)), output.data<T>()}, {kPowCost});
  });
}

template <class T>
void backward_tile(const Context& context, const Tensor& input, const Tensor& upstream, const Tensor& grad_input,
                   const Box& tile) {
  const Neighbourhood<T> near = neighbourhood<T>(context, input, tile);
  Box halo = tile;
  halo.start[1] = greater(tile.start[1] - near.after, 0);
  halo.size[1] = lesser(tile.start[1] + tile.size[1] + near.before, near.channels) - halo.start[1];

  const auto scratch = [&](const char* name) {
    return context.scratch(name, acc_dtype(input.dtype), halo.size).template data<Acc<T>>();
  };
  const Shares<Acc<T>> shares{scratch("own shares"), scratch("neighbours' shares")};
  if (context.planning()) return;
  const Sizes strides = contiguous_strides(halo.size);
  const Sizes channel = coordinate(input.rank(), 1);
  for_each(context, walk(halo.size, {strides, input.strides, upstream.strides, channel}),
           ShareOut<T>{neighbourhood<T>(context, input, halo), upstream.slice(halo).data<T>(), shares, halo.start[1]},
           {kPowCost});
  const Index skipped = (tile.start[1] - halo.start[1]) * strides[1];
  for_each(context, walk(tile.size, {grad_input.strides, input.strides, strides, channel}),
           Collect<T>{near,
                      {shares.own + skipped, shares.neighbours + skipped},
                      strides[1],
                      grad_input.slice(tile).data<T>(),
                      tile.start[1]},
           {kPowCost});
}

void backward(const Context& context) {
  const Tensor input = checked_input(context);
  const Tensor upstream = context.grad_output(input.shape);
  const Tensor grad_input = context.gradient("input");
  // Channels are cut last, since a cut through them costs a halo.
  const Sizes order = join(join({0}, axis_range(2, input.rank())), {1});
  for (const Box& tile : tiles(whole(input.shape), order, context.backend().limits().staging)) {
    visit_float(input.dtype, [&]<class T>() { backward_tile<T>(context, input, upstream, grad_input, tile); });
  }
}

const Registration kLocalResponseNorm("local_response_norm", forward, backward);

}  // namespace
}  // namespace opdiff::kernels
