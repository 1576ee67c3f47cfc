#include "ops/kernels/movement/indexed.hpp"
#include "ops/kernels/movement/lookups.hpp"

namespace opdiff::kernels {
namespace {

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

}  // namespace

void check_indices(const Context& context, const Tensor& index, Index size, std::optional<Index> ignored) {
  const Tensor found = context.scratch("stray indices", plugin::kF32, {1});
  fill(context, found, 0);
  for_each(context, walk(index.shape, {index.strides}, Order::kMemory),
           FindStray{index.indices(), size, ignored.has_value(), ignored.value_or(0), found.data<float>()});
  require(context.planning() || executor::read_back(context, found.data<float>()) == 0, "an index is out of range");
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
