// sin and cos.
#include "harness/numerics/waves.hpp"
#include "reference/elementwise/elementwise.hpp"

namespace opdiff::elementwise {
namespace {

const Registered sin_op(unary_op(
    "sin", "The sine of each element.", [](const Num& x) { return sin(x); },
    [](const Num& x, const Num& grad) { return grad * staged(cos(x)); }));

const Registered cos_op(unary_op(
    "cos", "The cosine of each element.", [](const Num& x) { return cos(x); },
    [](const Num& x, const Num& grad) { return grad * -staged(sin(x)); }));

}  // namespace
}  // namespace opdiff::elementwise
