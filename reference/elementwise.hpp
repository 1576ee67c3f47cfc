// What the ops that work element by element share, with one input or several that broadcast.
#pragma once

#include "harness/core/op.hpp"

namespace opdiff::elementwise {

/// The gradient where an input has no effect. Some kernels select and others multiply by a mask, so they differ on an
/// upstream gradient that is not finite.
inline Num masked(const Num& grad) { return grad.is_finite() ? Num() : Num::undecidable(); }

/// A factor of 1, the usual default, costs no rounding.
inline Num scaled(const Num& x, double factor) { return factor == 1 ? x : x * factor; }

using UnaryValue = std::function<Num(const Num& x)>;
using UnaryGradient = std::function<Num(const Num& x, const Num& grad)>;

void define_unary(Problem& problem, const UnaryValue& value, const UnaryGradient& gradient);

/// An op of one input and no arguments.
Op unary_op(std::string name, std::string summary, const UnaryValue& value, const UnaryGradient& gradient,
            const Fill& fill = {});

/// The gradient of an input that was broadcast to `shape`: the sum of `term` over the indices that used the element.
void broadcast_gradient(Problem& problem, const Tensor& input, const Dims& shape,
                        const std::function<Num(const Dims& index)>& term);

/// Of rank 0 to 5, and a few thousand elements at most.
Dims draw_shape(Draw& draw);
/// A shape that broadcasts to `shape`.
Dims draw_operand(Draw& draw, const Dims& shape);
void draw_unary(Draw& draw);

}  // namespace opdiff::elementwise
