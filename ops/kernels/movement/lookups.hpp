// The bodies that read and add by an index.
#pragma once

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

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
};

}  // namespace opdiff::kernels
