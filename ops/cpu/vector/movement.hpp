// Vector code for copies and lookups.
#pragma once

#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/movement/copy.hpp"
#include "ops/kernels/movement/lookups.hpp"

namespace opdiff::kernels {

template <class To, class From>
inline constexpr auto kVectorStrides<Copy<To, From>> = strides_for<To>({Offsets<2>{1, 1}});

template <class T>
inline constexpr auto kVectorStrides<Fill<T>> = strides_for<T>({Offsets<1>{1}});

template <HasVectorCode T>
struct OwnLine<Take<T>> {
  static bool run(const Take<T>& body, const Offsets<3>& at, const Offsets<3>& strides, Index count) {
    if (strides != Offsets<3>{1, 0, 1} || body.scale != 1) return false;
    std::copy_n(body.table + at[2] + body.index[at[1]] * body.stride, count, body.to + at[0]);
    return true;
  }
};

template <HasVectorCode T>
struct OwnLine<AddAt<T>> {
  static bool run(const AddAt<T>& body, const Offsets<3>& at, const Offsets<3>& strides, Index count) {
    if (strides != Offsets<3>{1, 0, 1}) return false;
    const Index target = body.index[at[1]];
    if (target == body.ignored) return true;
    const Span tile = body.sums.tile();
    const Index place = body.origin + at[2] + target * body.stride - tile.first;
    const Index skipped = greater(-place, 0);
    simd::each(lesser(count, tile.count - place) - skipped, [&](Index i) {
      body.sums.sums()[place + skipped + i] += body.scale * static_cast<Acc<T>>(body.terms[at[0] + skipped + i]);
    });
    return true;
  }
};

}  // namespace opdiff::kernels
