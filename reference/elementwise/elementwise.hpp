// What the ops that work element by element share, with one input or several that broadcast.
#pragma once

#include "harness/definition/op.hpp"
#include "harness/screen/formula.hpp"
#include "reference/common/promotion.hpp"

namespace opdiff::elementwise {

/// A factor of 1, the usual default, costs no rounding.
template <class Number>
Number scaled(const Number& x, double factor) {
  return factor == 1 ? x : x * factor;
}

using OfOne = Formula<1>;
using OfTwo = Formula<2>;
using OfThree = Formula<3>;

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
