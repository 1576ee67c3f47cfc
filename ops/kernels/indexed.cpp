#include "ops/kernels/indexed.hpp"

#include <algorithm>

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {
namespace {

struct FindStray {
  Indices index;
  Index size;
  bool ignores;
  Index ignored;
  float* found;

  OPDIFF_HD void operator()(const Offsets<1>& at) const {
    const Index value = index[at[0]];
    if (!within(value, size) && !(ignores && value == ignored)) atomic_add(found, 1.0F);
  }
};

template <class At>
OPDIFF_HD std::array<Index, kStepsIn<At>> load_indices(const Indices& index, const At& at, int operand) {
  std::array<Index, kStepsIn<At>> values;
  const auto widen = [&](const auto& loaded) { unrolled<kStepsIn<At>>([&](int i) { values[i] = loaded[i]; }); };
  if (index.wide) {
    widen(load(static_cast<const std::int64_t*>(index.data), at, operand));
  } else {
    widen(load(static_cast<const std::int32_t*>(index.data), at, operand));
  }
  return values;
}

template <class T>
struct Take {
  static constexpr int kFirstCoordinate = 3;
  T* to;
  Indices index;
  const T* table;
  Index stride;
  Acc<T> scale;

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto places = load_indices(index, at, 1);
    T values[kStepsIn<At>];
    unrolled<kStepsIn<At>>([&](int i) { values[i] = table[offset_of(at, 2, i) + places[i] * stride]; });
    store(to, at, 0, [&](int i) { return scale == 1 ? values[i] : T(scale * static_cast<Acc<T>>(values[i])); });
  }

  bool line(auto /*lanes*/, const Offsets<3>& at, const Offsets<3>& pace, Index count) const requires Hastened<T> {
    if (pace != Offsets<3>{1, 0, 1} || scale != 1) return false;
    std::copy_n(table + at[2] + index[at[1]] * stride, count, to + at[0]);
    return true;
  }
};

template <class T>
struct AddAt {
  static constexpr int kFirstCoordinate = 3;
  const T* terms;
  Indices index;
  Scatter<Acc<T>> sums;
  Index origin, stride, ignored;
  Acc<T> scale;

  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto values = load(terms, at, 0);
    const auto targets = load_indices(index, at, 1);
    unrolled<kStepsIn<At>>([&](int i) OPDIFF_INLINE {
      if (targets[i] != ignored) sums.add(origin + offset_of(at, 2, i) + targets[i] * stride, scale * values[i]);
    });
  }

  bool line(auto lanes, const Offsets<3>& at, const Offsets<3>& pace, Index count) const requires Hastened<T> {
    if (pace != Offsets<3>{1, 0, 1}) return false;
    const Index target = index[at[1]];
    if (target == ignored) return true;
    sums.add_line(lanes, origin + at[2] + target * stride, count,
                  [&](Index i) { return scale * static_cast<Acc<T>>(terms[at[0] + i]); });
    return true;
  }
};

// The table's strides off the indexed axis.
Sizes strides_across(const Tensor& table, Index dim) {
  Sizes strides = table.strides;
  for (Index axis = 0; axis < table.rank(); ++axis) {
    if (axis == dim || table.shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

// The terms that can reach a tile of the table.
Box terms_for(const Box& tile, const Sizes& across, const Sizes& shape) {
  Box box = whole(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (across[axis] == 0) continue;
    box.start[axis] = tile.start[axis];
    box.size[axis] = greater(lesser(tile.size[axis], shape[axis] - tile.start[axis]), 0);
  }
  return box;
}

float read_back([[maybe_unused]] const Context& context, const float* address) {
#ifdef __CUDACC__
  float value = 0;
  const cudaStream_t stream = executor::stream_of(context);
  cuda::check(cudaMemcpyAsync(&value, address, sizeof value, cudaMemcpyDeviceToHost, stream), "checking indices");
  cuda::check(cudaStreamSynchronize(stream), "checking indices");
  return value;
#else
  return *address;
#endif
}

}  // namespace

void check_indices(const Context& context, const Tensor& index, Index size, std::optional<Index> ignored) {
  const Tensor found = context.scratch("stray indices", plugin::kF32, {1});
  fill(context, found, 0);
  for_each(context, walk(index.shape, {index.strides}, Order::kMemory),
           FindStray{index.indices(), size, ignored.has_value(), ignored.value_or(0), found.data<float>()});
  require(context.planning() || read_back(context, found.data<float>()) == 0, "an index is out of range");
}

void take(const Context& context, const Tensor& to, const Tensor& table, const Lookup& lookup) {
  const auto steps =
      walk(to.shape, {to.strides, lookup.index.expand(to.shape).strides, strides_across(table, lookup.dim)});
  visit_float(to.dtype, [&]<class T>() {
    const auto scale = static_cast<Acc<T>>(lookup.scale);
    const Take<T> body{to.data<T>(), lookup.index.indices(), table.data<T>(), table.strides[lookup.dim], scale};
    for_each(context, steps, body, {2});
  });
}

void add_at(const Context& context, const Tensor& table, const Tensor* base, const Tensor& terms,
            const Lookup& lookup) {
  const Sizes across = strides_across(table, lookup.dim);
  // Tiles that cut the indexed axis each read all its terms, so they are worth making as large as those are.
  const Index plane = lesser(table.strides[lookup.dim] * table.shape[lookup.dim], terms.count());
  accumulate(context, table, plane, [&](const Tensor& sums, const Box& tile) {
    base == nullptr ? fill(context, sums, 0) : copy(context, sums, base->slice(tile));
    const Box box = terms_for(tile, across, terms.shape);
    if (element_count(box.size) == 0) return;
    const Tensor part = terms.slice(box);
    const Tensor index = lookup.index.expand(terms.shape).slice(box);
    // Steps can collide only if they agree on every axis before the first that leaves their target's offset alone.
    Index shared = 0;
    while (shared < lookup.dim && (across[shared] != 0 || box.size[shared] == 1)) ++shared;
    const Work work{2, element_count(pick(box.size, axis_range(shared, table.rank())))};
    visit_float(table.dtype, [&]<class T>() {
      const AddAt<T> body{part.data<T>(),
                          index.indices(),
                          {table, sums, tile},
                          dot(box.start, across),
                          table.strides[lookup.dim],
                          lookup.ignored,
                          static_cast<Acc<T>>(lookup.scale)};
      for_each(context, walk(box.size, {part.strides, index.strides, across}), body, work);
    });
  });
}

}  // namespace opdiff::kernels
