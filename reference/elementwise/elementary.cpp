// The elementary functions: neg, exp, log, sqrt, rsqrt, tanh and erf.
#include <numbers>

#include "reference/elementwise/elementwise.hpp"

namespace opdiff::elementwise {
namespace {

const Fill kPositive = Fill::uniform(0.01, 10);

const Registered neg_op(unary_op(
    "neg", "Each element with its sign reversed.", [](const auto& x) { return -x; },
    [](const auto& /*x*/, const auto& grad) { return -grad; }));

const Registered exp_op(unary_op(
    "exp", "e to the power of each element.", [](const auto& x) { return exp(x); },
    [](const auto& x, const auto& grad) { return grad * stored(exp(x)); }));

const Registered log_op(unary_op(
    "log", "The natural logarithm of each element.", [](const auto& x) { return log(x); },
    [](const auto& x, const auto& grad) { return grad / x; }, kPositive));

// The root of zero is exactly zero, so the gradient there is infinite, not undecidable.
const Registered sqrt_op(unary_op(
    "sqrt", "The square root of each element.", [](const auto& x) { return sqrt(x); },
    [](const auto& x, const auto& grad) {
      return select(less(0, abs(without_bound(x))), grad / (2 * stored(sqrt(x))), grad / x);
    },
    kPositive));

// A kernel may take the root and its reciprocal in two stages.
const Registered rsqrt_op(unary_op(
    "rsqrt", "1 / sqrt(x) for each element.", [](const auto& x) { return staged(rsqrt(x)); },
    [](const auto& x, const auto& grad) {
      const auto y = stored(rsqrt(x));
      return -0.5 * grad * (y * y * y);
    },
    kPositive));

const Registered tanh_op(unary_op(
    "tanh", "The hyperbolic tangent of each element.", [](const auto& x) { return tanh(x); },
    [](const auto& x, const auto& grad) {
      const auto y = stored(tanh(x));
      return grad * (1 - y * y);
    }));

const Registered erf_op(unary_op(
    "erf", "The error function of each element.", [](const auto& x) { return erf(x); },
    [](const auto& x, const auto& grad) {
      return grad * (2 * std::numbers::inv_sqrtpi_v<long double> * exp(-(x * x)));
    }));

}  // namespace
}  // namespace opdiff::elementwise
