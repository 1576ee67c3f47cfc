// What the ops that work element by element share, with one input or several that broadcast.
#pragma once

#include "harness/core/op.hpp"
#include "harness/screen/tiling.hpp"

namespace opdiff::elementwise {

/// The gradient where an input has no effect. Some kernels select and others multiply by a mask, so they differ on an
/// upstream gradient that is not finite.
inline Num masked(const Num& grad) { return grad.is_finite() ? Num() : Num::undecidable(); }

inline NumVector masked(const NumVector& grad) { return grad.zeroed(); }

/// A factor of 1, the usual default, costs no rounding.
template <class Number>
Number scaled(const Number& x, double factor) {
  return factor == 1 ? x : x * factor;
}

/// For a gradient that a NaN input passes on. Among NumVector, NaN is left to the scalar reference anyway.
inline Num unless_nan(const Num& x, const Num& grad, const Num& otherwise) { return x.is_nan() ? grad : otherwise; }
inline NumVector unless_nan(const NumVector& x, const NumVector& /*grad*/, const NumVector& otherwise) {
  return otherwise.widened_as(x.zeroed());
}

/// A formula that is written with `const auto&` runs on NumVector too, and so has a screen.
template <class OnScalar, class OnVector>
struct Formula {
  template <class Lambda>
  Formula(Lambda lambda) : scalar(lambda) {
    if constexpr (std::is_convertible_v<Lambda, std::function<OnVector>>) vector = lambda;
  }

  template <class... Numbers>
  Num operator()(const Num& first, const Numbers&... others) const {
    return scalar(first, others...);
  }
  template <class... Numbers>
  NumVector operator()(const NumVector& first, const Numbers&... others) const {
    return vector(first, others...);
  }

  std::function<OnScalar> scalar;
  std::function<OnVector> vector;
};
using OfOne = Formula<Num(const Num&), NumVector(const NumVector&)>;
using OfTwo = Formula<Num(const Num&, const Num&), NumVector(const NumVector&, const NumVector&)>;
using OfThree =
    Formula<Num(const Num&, const Num&, const Num&), NumVector(const NumVector&, const NumVector&, const NumVector&)>;

void define_unary(Problem& problem, const OfOne& value, const OfTwo& gradient);
/// An op of one input and no arguments.
Op unary_op(std::string name, std::string summary, const OfOne& value, const OfTwo& gradient, const Fill& fill = {});

/// The gradient of an input that was broadcast to `shape`: the sum of `term` over the indices that used the element.
/// `terms` is the same for an IndexVector, and gives a screen to an input that was not stretched.
void broadcast_gradient(Problem& problem, const Tensor& input, const Dims& shape,
                        const std::function<Num(const Dims& index)>& term, const VectorFormula& terms = {});

/// Of rank 0 to 5, and a few thousand elements at most.
Dims draw_shape(Draw& draw);
/// A shape that broadcasts to `shape`.
Dims draw_operand(Draw& draw, const Dims& shape);
void draw_unary(Draw& draw);

}  // namespace opdiff::elementwise
