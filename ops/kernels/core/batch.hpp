// A batch is several steps of a walk that one GPU thread takes at once, so that it has several loads in flight, and
// shares its index arithmetic among them. A body that takes batches is written once, for one step or for many:
//
//   template <class At>
//   OPDIFF_HD void operator()(const At& at) const {
//     const auto x = load(input, at, 1);
//     store(output, at, 0, [&](int i) { return 2 * x[i]; });
//   }
//
// It asks for them in one of two ways.
//  - Along its lines, with `kBatching`. If that has packs, `bool takes(const Packing&)` says whether its pointers and
//    strides allow them. Where they do not, it gets single elements.
//  - Across planes, with `kFirstCoordinate`. The operands from that one on are then the same for the whole batch, so a
//    window's taps are found once for several channels.
#pragma once

#include "ops/kernels/core/pack.hpp"
#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels {

struct Batching {
  int width;  ///< The elements in a pack.
  int packs;  ///< The packs in a batch.
};

template <class... T>
constexpr Batching packs_of(int packs) {
  return {kPackWidth<T...>, packs};
}

template <std::size_t N, int Width, int Packs>
struct Batch {
  Offsets<N> first;
  Offsets<N> hop;         ///< From one pack to the next.
  unsigned repeated = 0;  ///< A bit for each operand that does not move within a pack.
};

/// The steps in a Batch, or in plain Offsets.
template <class At>
inline constexpr int kStepsIn = 1;
template <std::size_t N, int Width, int Packs>
inline constexpr int kStepsIn<Batch<N, Width, Packs>> = Width* Packs;

template <std::size_t N>
OPDIFF_HD const Offsets<N>& first_of(const Offsets<N>& at) {
  return at;
}
template <std::size_t N, int Width, int Packs>
OPDIFF_HD const Offsets<N>& first_of(const Batch<N, Width, Packs>& at) {
  return at.first;
}

/// An operand's offset at the start of the pack that holds step `i`.
template <std::size_t N>
OPDIFF_HD Index offset_of(const Offsets<N>& at, int operand, int /*i*/) {
  return at[operand];
}
template <std::size_t N, int Width, int Packs>
OPDIFF_HD Index offset_of(const Batch<N, Width, Packs>& at, int operand, int i) {
  return at.first[operand] + i / Width * at.hop[operand];
}

/// One element of an operand for each step of a batch.
template <class T, int Width, int Packs>
struct Loaded {
  Pack<T, Width> packs[Packs];

  OPDIFF_HD Value<T> operator[](int i) const { return packs[i / Width][i % Width]; }
  OPDIFF_HD void repeat(T element) {
    unrolled<Packs>([&](int pack) { packs[pack] = Pack<T, Width>::repeating(element); });
  }
};

template <class T, std::size_t N>
OPDIFF_HD Loaded<T, 1, 1> load(const T* data, const Offsets<N>& at, int operand) {
  return {{load_pack<1>(data + at[operand])}};
}

template <class T, std::size_t N, int Width, int Packs>
OPDIFF_HD Loaded<T, Width, Packs> load(const T* data, const Batch<N, Width, Packs>& at, int operand) {
  Loaded<T, Width, Packs> loaded;
  data += at.first[operand];
  if (Width > 1 && (at.repeated >> operand & 1U) != 0) {
    unrolled<Packs>([&](int pack) { loaded.packs[pack] = Pack<T, Width>::repeating(data[pack * at.hop[operand]]); });
  } else {
    unrolled<Packs>([&](int pack) { loaded.packs[pack] = load_pack<Width>(data + pack * at.hop[operand]); });
  }
  return loaded;
}

/// For an optional operand: where `data` is null, every element is `absent`.
template <class T, class At>
OPDIFF_HD auto load_or(const T* data, const At& at, int operand, float absent) {
  if (data != nullptr) return load(data, at, operand);
  decltype(load(data, at, operand)) loaded;
  loaded.repeat(T(absent));
  return loaded;
}

/// Rounds `value(i)` to T, and stores it, for each step.
template <class T, std::size_t N, class Function>
OPDIFF_HD void store(T* data, const Offsets<N>& at, int operand, const Function& value) {
  data[at[operand]] = T(value(0));
}

template <class T, std::size_t N, int Width, int Packs, class Function>
OPDIFF_HD void store(T* data, const Batch<N, Width, Packs>& at, int operand, const Function& value) {
  data += at.first[operand];
  unrolled<Packs>([&](int pack) OPDIFF_INLINE {
    store_pack(data + pack * at.hop[operand],
               Pack<T, Width>::of([&](int i) OPDIFF_INLINE { return value(pack * Width + i); }));
  });
}

/// Tells a body how its operands lie, if the lines of a walk are cut into packs.
class Packing {
 public:
  /// The lines of `steps` start from each step of `outer`, if there is one.
  template <std::size_t N>
  Packing(int width, const Walk<N>& steps, const Walk<N>* outer = nullptr) : width_(width) {
    for (std::size_t operand = 0; operand < N; ++operand) {
      Index others = 0;
      for (int axis = 1; axis < steps.rank(); ++axis) others |= steps.strides(axis)[operand];
      for (int axis = 0; outer != nullptr && axis < outer->rank(); ++axis) others |= outer->strides(axis)[operand];
      const Index stride = steps.strides(0)[operand];
      repeated_ |= (stride == 0 ? 1U : 0U) << operand;
      consecutive_ |= (stride == 1 ? 1U : 0U) << operand;
      aligned_ |= (others % width == 0 ? 1U : 0U) << operand;
    }
  }

  unsigned repeated() const { return repeated_; }
  bool repeats(int operand) const { return (repeated_ >> operand & 1U) != 0; }
  bool counts(int operand) const { return (consecutive_ >> operand & 1U) != 0; }

  /// Whether `load` and `store` can take this operand in packs. They can if it is absent.
  template <class T>
  bool suits(const T* data, int operand) const {
    const bool aligned = reinterpret_cast<std::uintptr_t>(data) % (width_ * sizeof(T)) == 0;
    return data == nullptr || repeats(operand) || (counts(operand) && aligned && (aligned_ >> operand & 1U) != 0);
  }

 private:
  int width_;
  unsigned repeated_ = 0, consecutive_ = 0, aligned_ = 0;
};

}  // namespace opdiff::kernels
