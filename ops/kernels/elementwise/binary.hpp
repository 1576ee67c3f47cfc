// The bodies of the binary ops.
#pragma once

#include "ops/kernels/core/launch.hpp"
#include "ops/kernels/core/math.hpp"

namespace opdiff::kernels::binary {

enum class Kind : std::uint8_t { kAdd, kMul, kDiv, kTruncDiv, kFloorDiv, kPow, kMaximum };

template <class A>
struct Operation {
  static constexpr int kModes = static_cast<int>(Kind::kMaximum) + 1;
  OPDIFF_HD int mode() const { return static_cast<int>(kind); }

  Kind kind;
  A alpha;  ///< The factor of the second operand of a sum.

  OPDIFF_HD A operator()(A a, A b) const {
    if (kind == Kind::kAdd) return a + alpha * b;
    if (kind == Kind::kMul) return a * b;
    if (kind == Kind::kMaximum) return a < b || std::isnan(b) ? b : a;
    if (kind == Kind::kPow) return power(a, b);
    if (kind == Kind::kDiv) return a / b;
    return kind == Kind::kTruncDiv ? std::trunc(a / b) : std::floor(a / b);
  }

  OPDIFF_HD A gradient(bool of_first, A a, A b, A upstream) const {
    if (kind == Kind::kAdd) return of_first ? upstream : alpha * upstream;
    if (kind == Kind::kMul) return upstream * (of_first ? b : a);
    if (kind == Kind::kDiv) return of_first ? upstream / b : -upstream * (a / b / b);
    if (kind == Kind::kPow) return of_first ? base_gradient(a, b, upstream) : exponent_gradient(a, b, upstream);
    if (kind != Kind::kMaximum || (of_first ? a < b : b < a)) return 0;
    return a == b ? upstream / 2 : upstream;
  }

  // The exceptions are where the formula is 0 times infinity, though the function is flat.
  static OPDIFF_HD A base_gradient(A base, A exponent, A upstream) {
    return exponent == 0 ? 0 : upstream * (exponent * power(base, exponent - 1));
  }
  static OPDIFF_HD A exponent_gradient(A base, A exponent, A upstream) {
    return base == 0 && exponent >= 0 ? 0 : upstream * (power(base, exponent) * std::log(base));
  }
};

template <class T>
struct Term {
  Operation<Acc<T>> operation;
  bool of_first;
  const T *upstream, *a, *b;

  OPDIFF_HD Acc<T> operator()(const Offsets<4>& at) const {
    return operation.gradient(of_first, a[at[1]], b[at[2]], upstream[at[0]]);
  }
};

/// The gradients of the operands that were not stretched, in one pass. The other is null.
template <class T>
struct Gradients {
  static constexpr int kModes = Operation<Acc<T>>::kModes;
  OPDIFF_HD int mode() const { return operation.mode(); }
  static constexpr Batching kBatching = packs_of<T>(1);

  Operation<Acc<T>> operation;
  const T *upstream, *a, *b;
  T *grad_a, *grad_b;

  bool takes(const Packing& packing) const {
    return packing.suits(upstream, 0) && packing.suits(a, 1) && packing.suits(b, 2) && packing.suits(grad_a, 3) &&
           packing.suits(grad_b, 3);
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto g = load(upstream, at, 0), x = load(a, at, 1), y = load(b, at, 2);
    if (grad_a != nullptr)
      store(grad_a, at, 3, [&](int i) OPDIFF_INLINE { return operation.gradient(true, x[i], y[i], g[i]); });
    if (grad_b != nullptr)
      store(grad_b, at, 3, [&](int i) OPDIFF_INLINE { return operation.gradient(false, x[i], y[i], g[i]); });
  }
};

}  // namespace opdiff::kernels::binary
