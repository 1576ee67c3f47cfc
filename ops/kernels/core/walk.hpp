// A walk visits every index of a shape, and gives a kernel the offset of each of N operands there.
#pragma once

#include <array>

#include "ops/kernels/core/tensor.hpp"

namespace opdiff::kernels {

template <std::size_t N>
using Offsets = std::array<Index, N>;

struct Span {
  Index first, count;
};

/// Whether a CPU has code of its own for elements of this type. In f64 it runs just what a GPU runs, and so tests that.
template <class T>
concept Hastened = sizeof(T) < 8;

/// For a body's `kPaces`. Compilers make no vector code of the conversions of Half.
template <class T, std::size_t N, std::size_t Count>
constexpr auto paces_for(const Offsets<N> (&paces)[Count]) {
  std::array<Offsets<N>, Hastened<T> && !std::is_same_v<T, Half> ? Count : 0> kept{};
  for (std::size_t i = 0; i != kept.size(); ++i) kept[i] = paces[i];
  return kept;
}

/// A body that branches on an option gives `kModes` and `mode()`, and then gets a vector loop for each.
template <class Body>
inline constexpr int kModesOf = 1;
template <class Body>
requires(Body::kModes > 1) inline constexpr int kModesOf<Body> = Body::kModes;

template <class Body>
int mode_of(const Body& body) {
  if constexpr (kModesOf<Body> == 1) {
    return 0;
  } else {
    return body.mode();
  }
}

enum class Order {
  kLogical,  ///< The last axis varies fastest.
  kMemory    ///< As the first operand lies in memory.
};

/// An axis of a walk, which stands for one or more of the shape's and has the strides of `source`.
struct MergedAxis {
  Index size;
  Index source;
};

/// Drops axes of size 1, and merges those that every operand steps through evenly. The fastest axis comes first.
std::vector<MergedAxis> coalesce(const Sizes& shape, const Sizes* strides, std::size_t operands, Order order);

inline constexpr int kMaxWalkRank = 10;

/// An operand is any list of strides: a tensor's, `coordinate(...)` for an index, `contiguous_strides` for a position.
template <std::size_t N>
class Walk {
 public:
  Walk(const Sizes& shape, const Sizes (&strides)[N], Order order = Order::kLogical) : count_(element_count(shape)) {
    int axis = 0;
    for (const MergedAxis& merged : coalesce(shape, strides, N, order)) {
      size_[axis] = Divisor(merged.size);
      for (std::size_t operand = 0; operand < N; ++operand) stride_[axis][operand] = strides[operand][merged.source];
      slowest_ = axis++;
    }
  }

  OPDIFF_HD Index count() const { return count_; }
  /// How far the first operand moves from one step to the next.
  Index pace() const { return stride_[0][0]; }

  /// The same for every operand, and how many steps that holds for.
  Offsets<N> paces() const { return std::to_array(stride_[0]); }
  Index line_length() const { return size_[0].value(); }

  OPDIFF_HD Offsets<N> at(Index step, Offsets<N> offsets = {}) const {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int axis = 0; axis < slowest_; ++axis) {
      const Index rest = size_[axis].divide(step);
      advance(offsets, axis, step - rest * size_[axis].value());
      step = rest;
    }
    advance(offsets, slowest_, step);
    return offsets;
  }

  /// Calls `body(offsets)` for the steps [begin, end), from `origin`. It counts like an odometer, so it suits a CPU.
  template <class Body>
  __attribute__((always_inline)) void visit(Index begin, Index end, const Offsets<N>& origin, const Body& body) const {
    visit_lines(
        begin, end, origin, [&](Offsets<N> offsets, Index run) __attribute__((always_inline)) {
          for (Index step = 0; step < run; ++step, advance(offsets, 0, 1)) body(offsets);
        });
  }

  /// The same, but it calls `line(offsets, steps)` once for each run along the fastest axis.
  template <class Line>
  __attribute__((always_inline)) void visit_lines(Index begin, Index end, Offsets<N> origin, const Line& line) const {
    if (begin >= end) return;
    Index digit[kMaxWalkRank];
    digit[0] = 0;
    Index rest = begin;
    for (int axis = 0; axis <= slowest_; ++axis) {
      const Index higher = size_[axis].divide(rest);
      digit[axis] = rest - higher * size_[axis].value();
      advance(origin, axis, digit[axis]);
      rest = higher;
    }
    for (Index left = end - begin;;) {
      const Index run = lesser(left, size_[0].value() - digit[0]);
      line(origin, run);
      left -= run;
      if (left == 0) return;
      carry(digit, origin);
    }
  }

 private:
  OPDIFF_HD void advance(Offsets<N>& offsets, int axis, Index steps) const {
    OPDIFF_UNROLL
    for (std::size_t operand = 0; operand < N; ++operand) offsets[operand] += steps * stride_[axis][operand];
  }

  /// Moves to the start of the next run along the fastest axis.
  OPDIFF_HD void carry(Index* digit, Offsets<N>& offsets) const {
    int axis = 0;
    do {
      advance(offsets, axis, -digit[axis]);
      digit[axis++] = 0;
    } while (digit[axis] + 1 == size_[axis].value());
    ++digit[axis];
    advance(offsets, axis, 1);
  }

  Index count_;
  int slowest_ = 0;
  Divisor size_[kMaxWalkRank];
  Index stride_[kMaxWalkRank][N] = {};
};

/// `walk(shape, {out.strides, in.strides})`.
template <std::size_t N>
Walk<N> walk(const Sizes& shape, const Sizes (&strides)[N], Order order = Order::kLogical) {
  return {shape, strides, order};
}

/// What an executor should know about the steps of a launch.
struct Work {
  Index cost = 1;   ///< Of one step, roughly in memory accesses. It decides whether CPU threads are worth waking.
  Index group = 1;  ///< Each run of this many steps shares the sums that it passes to `group_add`.
};

}  // namespace opdiff::kernels
