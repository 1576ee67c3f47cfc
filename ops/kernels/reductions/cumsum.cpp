// Running sums along one axis. Where lines are few, each is cut into parts: the parts are totalled, their totals are
// scanned in the same way, and then each part runs on from the total before it.
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels::cumsum {
namespace {

/// Enough threads to fill a GPU. It also bounds the number of totals in scratch memory.
constexpr Index kEnoughParts = Index{1} << 18;
constexpr Index kShortestPart = 64;
constexpr Index kWarpLanes = 32;

template <class T>
struct ScanPart {
  const T* from;
  T* to;  ///< Null to write only the part's total.
  Acc<T>* totals;
  Index from_step, to_step, total_step;
  Index length, part_length;

  OPDIFF_HD void operator()(const Offsets<4>& at) const {
    const auto [source, target, total, first] = at;
    Acc<T> sum = to != nullptr && first > 0 ? totals[total - total_step] : 0;
    const Index count = lesser(part_length, length - first);
    for (Index step = 0; step < count; ++step) {
      sum += from[source + step * from_step];
      if (to != nullptr) to[target + step * to_step] = T(sum);
    }
    if (to == nullptr) totals[total] = sum;
  }

  template <class Warp>
  OPDIFF_HD void operator()(const Offsets<4>& at, Warp warp) const {
    constexpr int kLoads = 4;
    Acc<T> carried = to != nullptr && at[3] > 0 ? totals[at[2] - total_step] : 0;
    const Index count = lesser(part_length, length - at[3]);
    for (Index step = warp.lane(); step - warp.lane() < count; step += kLoads * Warp::kLanes) {
      const int left = static_cast<int>(lesser(count - step, kLoads * Warp::kLanes));
      Acc<T> sums[kLoads] = {};
      unrolled<kLoads>([&](int i) {
        if (i * Warp::kLanes < left) sums[i] = from[at[0] + (step + i * Warp::kLanes) * from_step];
      });
      OPDIFF_UNROLL
      for (int lanes = 1; lanes < Warp::kLanes; lanes *= 2) {
        unrolled<kLoads>([&](int i) OPDIFF_INLINE {
          const Acc<T> below = warp.from_below(sums[i], lanes);
          if (warp.lane() >= lanes) sums[i] += below;
        });
      }
      unrolled<kLoads>([&](int i) OPDIFF_INLINE {
        sums[i] += carried;
        carried = warp.from_lane(sums[i], Warp::kLanes - 1);
        if (to != nullptr && i * Warp::kLanes < left) to[at[1] + (step + i * Warp::kLanes) * to_step] = T(sums[i]);
      });
    }
    if (to == nullptr && warp.lane() == 0) totals[at[2]] = carried;
  }
};

/// `to` may be `from`. With a `direction` of -1 the sums run from the end.
template <class T>
void scan(const Context& context, const Tensor& to, const Tensor& from, Index axis, Index direction, int level = 0) {
  const Index length = to.shape[axis];
  const Index lines = to.count() / length;
  // Threads that each took a part of a dense line would read far apart.
  const bool by_warps = kIsGpu && to.strides[axis] == 1 && length >= kWarpLanes;
  const Index lanes = by_warps ? kWarpLanes : 1;
  const Index part_length = greater(kShortestPart * lanes, ceil_div(length, greater(1, kEnoughParts / lanes / lines)));
  Sizes parts = to.shape;
  parts[axis] = ceil_div(length, part_length);
  const bool is_cut = parts[axis] > 1;
  const Tensor totals = is_cut ? context.scratch("totals " + std::to_string(level), acc_dtype(to.dtype), parts) : to;

  Sizes strides[] = {from.strides, to.strides, totals.strides, coordinate(to.rank(), axis, part_length)};
  const Index start = direction < 0 ? length - 1 : 0;
  ScanPart<T> body{from.data<T>() + start * from.strides[axis],
                   nullptr,
                   totals.data<Acc<T>>(),
                   direction * from.strides[axis],
                   direction * to.strides[axis],
                   totals.strides[axis],
                   length,
                   part_length};
  strides[0][axis] = is_cut ? body.from_step * part_length : 0;
  strides[1][axis] = is_cut ? body.to_step * part_length : 0;
  const Walk<4> steps(parts, strides);
  const Work work{lesser(length, part_length)};
  if (is_cut) {
    for_each_by(by_warps, context, steps, body, work);
    scan<Acc<T>>(context, totals, totals, axis, 1, level + 1);
  }
  body.to = to.data<T>() + start * to.strides[axis];
  for_each_by(by_warps, context, steps, body, work);
}

void running_sums(const Context& context, const Tensor& to, const Tensor& from, Index direction) {
  const Index axis = wrap_axis(context.integer("dim"), to.rank());
  if (to.count() == 0) return;
  // A leading axis of size 1 lets a scalar be scanned as any other tensor is.
  const Index padding = to.rank() == 0 ? 1 : 0;
  visit_float(to.dtype, [&]<class T>() {
    scan<T>(context, to.unsqueeze(0, padding), from.unsqueeze(0, padding), axis, direction);
  });
}

void forward(const Context& context) {
  const Tensor input = context.input("input");
  running_sums(context, context.output("output", input.shape), input, 1);
}

void backward(const Context& context) {
  const Tensor gradient = context.gradient("input");
  running_sums(context, gradient, context.grad_output(gradient.shape), -1);
}

const Registration kCumsum("cumsum", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::cumsum
