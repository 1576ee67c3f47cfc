#include "ops/kernels/pool.hpp"

namespace opdiff::kernels {
namespace {

// One axis's factor of a window's divisor. As an axis for `resample`, it gathers the gradient.
struct Averaging {
  PoolAxis axis;
  bool counts_padding = false;
  Index fixed = 0;  // The factor, whatever the window, unless 0.

  OPDIFF_HD Index divisor(Index at) const {
    if (fixed != 0) return fixed;
    if (!counts_padding) return axis.window(at).count;
    return lesser(axis.kernel, axis.input.value() + 2 * axis.padding - at * axis.stride.value());
  }

  struct Holders {
    const Averaging& averaging;
    Span span;

    OPDIFF_HD Index count() const { return span.count; }
    OPDIFF_HD Index index(Index tap) const { return span.first + tap; }
    template <class A>
    OPDIFF_HD A weight(Index tap) const {
      return 1 / static_cast<A>(averaging.divisor(index(tap)));
    }
  };
  OPDIFF_HD Holders taps(Index at) const { return {*this, axis.holders(at)}; }
};

using Averagings = std::array<Averaging, kVolumeAxes>;

Averagings averagings_of(const Context& context, const Pool& pool) {
  const bool counts_padding = context.has_attr("count_include_pad") && context.flag("count_include_pad");
  const bool overridden = context.has_attr("divisor_override");
  Averagings averagings;
  for (int axis = 0; axis < kVolumeAxes; ++axis) {
    const bool is_one = overridden || axis < kVolumeAxes - pool.spatial_axes;
    averagings[axis] = {pool.axes[axis], counts_padding, is_one ? 1 : 0};
  }
  if (overridden) {
    averagings.back().fixed = context.integer("divisor_override");
    require(averagings.back().fixed != 0 && pool.spatial_axes > 1,
            "divisor_override must not be 0, and needs 2 or 3 spatial axes");
  }
  return averagings;
}

template <class T>
struct Average {
  static constexpr int kFirstCoordinate = 2;
  struct State {
    PoolWindow window;
    Acc<T> sum;
  };
  PoolWindows windows;
  Averagings averagings;
  const T* input;
  T* output;

  OPDIFF_HD State start(const PoolStep& row) const { return {windows.at(row), 0}; }
  OPDIFF_HD void add(State& state, const PoolStep& at) const {
    if (state.window.holds(at)) state.sum += static_cast<Acc<T>>(input[at[0] + state.window.shift]);
  }

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    Acc<T> sums[kStepsIn<At>] = {};
    windows.each_tap(windows.at(first_of(at)), {}, [&](Index offset, Index /*place*/) OPDIFF_INLINE {
      const auto values = load(input + offset, at, 0);
      unrolled<kStepsIn<At>>([&](int i) { sums[i] += values[i]; });
    });
    const Acc<T> divisor = divisor_at(first_of(at));
    store(output, at, 1, [&](int i) { return sums[i] / divisor; });
  }

  bool line(auto lanes, const PoolRow& line, const PoolRow& pace, Index count) const requires Hastened<T> {
    const auto inner = [&](const PoolWindows::Alike& some) {
      Acc<T> sums[PoolWindows::Alike::kMost] = {};
      windows.each_tap(some.window, {}, [&](Index offset, Index /*place*/) {
        lanes.each(some.count, [&](Index i) { sums[i] += input[some.row[0] + offset + i * some.step]; });
      });
      const Acc<T> divisor = divisor_at(some.row);
      lanes.each(some.count, [&](Index i) { output[some.row[1] + i * pace[1]] = T(sums[i] / divisor); });
    };
    return windows.each_alike(line, pace, count, inner, *this);
  }

  OPDIFF_HD void merge(State& state, const State& more) const { state.sum += more.sum; }
  OPDIFF_HD void finish(State& state, const PoolStep& row) const { output[row[1]] = T(state.sum / divisor_at(row)); }

  template <std::size_t N>
  OPDIFF_HD Acc<T> divisor_at(const Offsets<N>& row) const {
    Acc<T> divisor = 1;
    OPDIFF_UNROLL
    for (int axis = 0; axis < kVolumeAxes; ++axis) {
      divisor *= static_cast<Acc<T>>(averagings[axis].divisor(row[2 + axis]));
    }
    return divisor;
  }
};

void forward(const Context& context) {
  const Pool pool(context);
  const Averagings averagings = averagings_of(context, pool);
  const Tensor output = pool.volumes(context.output("output", pool.output_shape));
  visit_float(output.dtype, [&]<class T>() {
    pool.reduce_windows(context, output, whole(output.shape), [&](const PoolWindows& windows, const Tensor& input) {
      return Average<T>{windows, averagings, input.data<T>(), output.data<T>()};
    });
  });
}

void backward(const Context& context) {
  const Pool pool(context);
  const Tensor upstream = pool.volumes(context.grad_output(pool.output_shape));
  resample(context, averagings_of(context, pool), pool.volumes(context.gradient("input")), upstream);
}

const Registration kAvgPool("avg_pool", forward, backward);
const Registration kAdaptiveAvgPool("adaptive_avg_pool", forward, backward);

}  // namespace
}  // namespace opdiff::kernels
