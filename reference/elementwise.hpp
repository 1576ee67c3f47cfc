// What the ops that work element by element share, with one input or several that broadcast.
#pragma once

#include "harness/core/op.hpp"
#include "harness/screen/tiling.hpp"

namespace opdiff::elementwise {

/// The gradient where an input has no effect. Some kernels select and others multiply by a mask, so they differ on an
/// upstream gradient that is not finite.
inline Num masked(const Num& grad) { return grad.is_finite() ? Num() : Num::undecidable(); }

inline Many masked(const Many& grad) { return grad.zeroed(); }

/// A factor of 1, the usual default, costs no rounding.
template <class Number>
Number scaled(const Number& x, double factor) {
  return factor == 1 ? x : x * factor;
}

/// For a gradient that a NaN input passes on. Among Many, NaN is left to the scalar reference anyway.
inline Num unless_nan(const Num& x, const Num& grad, const Num& otherwise) { return x.is_nan() ? grad : otherwise; }
inline Many unless_nan(const Many& x, const Many& /*grad*/, const Many& otherwise) {
  return otherwise.widened_as(x.zeroed());
}

/// A formula that is written with `const auto&` runs on Many too, and so has a screen.
template <class OnNum, class OnMany>
struct Formula {
  template <class Lambda>
  Formula(Lambda lambda) : one(lambda) {
    if constexpr (std::is_convertible_v<Lambda, std::function<OnMany>>) many = lambda;
  }

  template <class... Numbers>
  Num operator()(const Num& first, const Numbers&... others) const {
    return one(first, others...);
  }
  template <class... Numbers>
  Many operator()(const Many& first, const Numbers&... others) const {
    return many(first, others...);
  }

  std::function<OnNum> one;
  std::function<OnMany> many;
};
using OfOne = Formula<Num(const Num&), Many(const Many&)>;
using OfTwo = Formula<Num(const Num&, const Num&), Many(const Many&, const Many&)>;
using OfThree = Formula<Num(const Num&, const Num&, const Num&), Many(const Many&, const Many&, const Many&)>;

void define_unary(Problem& problem, const OfOne& value, const OfTwo& gradient);
/// An op of one input and no arguments.
Op unary_op(std::string name, std::string summary, const OfOne& value, const OfTwo& gradient, const Fill& fill = {});

/// The gradient of an input that was broadcast to `shape`: the sum of `term` over the indices that used the element.
/// `terms` is the same for a run, and gives a screen to an input that was not stretched.
void broadcast_gradient(Problem& problem, const Tensor& input, const Dims& shape,
                        const std::function<Num(const Dims& index)>& term, const RunFormula& terms = {});

/// Of rank 0 to 5, and a few thousand elements at most.
Dims draw_shape(Draw& draw);
/// A shape that broadcasts to `shape`.
Dims draw_operand(Draw& draw, const Dims& shape);
void draw_unary(Draw& draw);

}  // namespace opdiff::elementwise
