// The bodies of `copy` and `fill`.
#pragma once

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

template <class To, class From>
struct Copy {
  static constexpr Batching kBatching = packs_of<To, From>(2);
  To* to;
  const From* from;

  bool takes(const Packing& packing) const { return packing.suits(to, 0) && packing.suits(from, 1); }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto x = load(from, at, 1);
    store(to, at, 0, [&](int i) { return x[i]; });
  }
};

template <class Bits>
struct Fill {
  static constexpr Batching kBatching = packs_of<Bits>(2);
  Bits* to;
  Bits value;

  bool takes(const Packing& packing) const { return packing.suits(to, 0); }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    store(to, at, 0, [&](int /*i*/) { return value; });
  }
};

}  // namespace opdiff::kernels
