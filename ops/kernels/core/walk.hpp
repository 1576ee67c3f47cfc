// A walk visits every index of a shape, and gives a kernel the offset of each of N operands there.
#pragma once

#include <array>

#include "ops/kernels/core/tensor.hpp"

namespace opdiff::kernels {

template <std::size_t N>
using Offsets = std::array<Index, N>;

template <std::size_t N>
OPDIFF_HD Offsets<N> moved(Offsets<N> at, const Offsets<N>& strides, Index steps) {
  OPDIFF_UNROLL
  for (std::size_t operand = 0; operand < N; ++operand) at[operand] += steps * strides[operand];
  return at;
}

struct Span {
  Index first, count;
};

/// A body that branches on an option gives `kModes` and `mode()`, and then gets its own code for each.
template <class Body>
inline constexpr int kModesOf = 1;
template <class Body>
requires(Body::kModes > 1) inline constexpr int kModesOf<Body> = Body::kModes;

template <class Body>
OPDIFF_HD int mode_of(const Body& body) {
  if constexpr (kModesOf<Body> == 1) {
    return 0;
  } else {
    return body.mode();
  }
}

/// Calls `use()` in a branch for each mode. If the body is a local copy, the compiler knows its mode there, and
/// drops the code of the others.
template <int Mode = 0, class Body, class Use>
OPDIFF_HD void in_own_mode(const Body& body, const Use& use) {
  if constexpr (kModesOf<Body> == 1) {
    use();
  } else if constexpr (Mode < kModesOf<Body>) {
    if (mode_of(body) != Mode) return in_own_mode<Mode + 1>(body, use);
    use();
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

/// Whether the number of steps, and every offset of every operand, is below 2^31.
bool fits_in_32_bits(const Sizes& shape, const Sizes* strides, std::size_t operands);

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
    narrow_ = fits_in_32_bits(shape, strides, N);
  }

  OPDIFF_HD Index count() const { return count_; }

  /// The walk's own axes, of which 0 is the fastest. A "line" is a run of steps along that one.
  int rank() const { return slowest_ + 1; }
  OPDIFF_HD Index size(int axis) const { return size_[axis].value(); }
  /// How far each operand moves in one step along an axis.
  OPDIFF_HD Offsets<N> strides(int axis) const {
    Offsets<N> all{};
    advance(all, axis, 1);
    return all;
  }

  /// With only the first `size` indices of an axis. The size is positive.
  Walk shortened(int axis, Index size) const {
    Walk shorter = *this;
    shorter.count_ = count_ / this->size(axis) * size;
    shorter.size_[axis] = Divisor(size);
    return shorter;
  }
  /// Makes a GPU find offsets in 64 bits, though 32 would do.
  void widen() { narrow_ = false; }

  /// A GPU kernel that calls it once a step asks for it Unrolled, so that the strides need no loads. Inside a loop,
  /// that would only fill the registers with strides.
  template <bool Unrolled = false>
  OPDIFF_HD Offsets<N> at(Index step, Offsets<N> offsets = {}) const {
#ifdef __CUDA_ARCH__
    if (slowest_ == 0) return moved(offsets, strides(0), step);
    if (narrow_) return narrow_at<Unrolled>(static_cast<int>(step), offsets);
#endif
    OPDIFF_ROLLED
    for (int axis = 0; axis < slowest_; ++axis) {
      const Index rest = size_[axis].divide(step);
      advance(offsets, axis, step - rest * size_[axis].value());
      step = rest;
    }
    advance(offsets, slowest_, step);
    return offsets;
  }

  /// The steps from this one to the end of its line.
  OPDIFF_HD Index left_in_line(Index step) const {
    return (slowest_ == 0 ? 1 : size_[0].divide(step) + 1) * size_[0].value() - step;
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
  template <bool Unrolled>
  OPDIFF_HD Offsets<N> narrow_at(int step, Offsets<N> offsets) const {
    int sums[N] = {};
    const auto move = [&](int axis, int steps) OPDIFF_INLINE {
      unrolled<N>([&](int operand) { sums[operand] += steps * static_cast<int>(stride_[axis][operand]); });
    };
    const auto split_off = [&](int axis) OPDIFF_INLINE {
      const int rest = size_[axis].divide_narrow(step);
      move(axis, step - rest * static_cast<int>(size_[axis].value()));
      step = rest;
    };
    constexpr int kUnrolledAxes = Unrolled ? 3 : 1;
    unrolled<kUnrolledAxes>([&](int axis) OPDIFF_INLINE {
      if (axis == 0 || axis < slowest_) split_off(axis);
    });
    OPDIFF_ROLLED
    for (int axis = kUnrolledAxes; axis < slowest_; ++axis) split_off(axis);
    move(slowest_, step);
    unrolled<N>([&](int operand) { offsets[operand] += sums[operand]; });
    return offsets;
  }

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
  bool narrow_;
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
