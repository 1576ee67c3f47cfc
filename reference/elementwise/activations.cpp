// The activations: relu, hardtanh, elu, sigmoid, silu, softplus and gelu.
//
// Where a comparison picks the slope, a NaN input passes the gradient on, as in PyTorch's CUDA and scalar CPU kernels.
#include <numbers>

#include "reference/elementwise/elementwise.hpp"
#include "reference/elementwise/sigmoid.hpp"

namespace opdiff::elementwise {
namespace {

void define_hardtanh(Problem& problem) {
  const double low = problem.real("min_val");
  const double high = problem.real("max_val");
  require(low <= high, "\"min_val\" is {}, but must not be above \"max_val\", {}", low, high);
  define_unary(
      problem, [=](const auto& x) { return min(max(x, low), high); },
      [=](const auto& x, const auto& grad) {
        return unless_nan(x, grad, select(less(low, x), select(less(x, high), grad, masked(grad)), masked(grad)));
      });
}

void draw_hardtanh(Draw& draw) {
  draw_unary(draw);
  if (draw.chance(0.6)) draw.attr("min_val", draw.pick({-2.0, -0.3, 0.0, 0.5}));
  if (draw.chance(0.6)) draw.attr("max_val", draw.pick({0.5, 0.7, 6.0}));
}

void define_elu(Problem& problem) {
  const double alpha = problem.real("alpha");
  const auto negative_side = [=](const auto& x) { return scaled(exp(x) - 1, alpha); };
  define_unary(
      problem, [=](const auto& x) { return select(less(0, x), x, negative_side(x)); },
      [=](const auto& x, const auto& grad) {
        // The slope is alpha * exp(x), which a kernel may take from the output.
        return unless_nan(x, grad, select(less(0, x), grad, grad * (stored(negative_side(x)) + alpha)));
      });
}

void draw_elu(Draw& draw) {
  draw_unary(draw);
  if (draw.chance(0.6)) draw.attr("alpha", draw.pick({-0.5, 0.0, 0.1, 1.6732632423543772}));
}

void define_softplus(Problem& problem) {
  const double beta = problem.real("beta");
  const double threshold = problem.real("threshold");
  require(beta != 0, "\"beta\" must not be 0");
  define_unary(
      problem,
      [=](const auto& x) {
        const auto z = scaled(x, beta);
        return select(less(threshold, z), x, log1p(exp(z)) / beta);
      },
      [=](const auto& x, const auto& grad) {
        const auto z = scaled(x, beta);
        const auto odds = exp(z);
        return select(less(threshold, z), grad, grad * odds / (odds + 1));
      });
}

void draw_softplus(Draw& draw) {
  draw_unary(draw);
  if (draw.chance(0.5)) draw.attr("beta", draw.pick({-1.0, 0.3, 2.0, 10.0}));
  if (draw.chance(0.5)) draw.attr("threshold", draw.pick({0.7, 2.0, 50.0}));
}

constexpr long double kRootHalf = std::numbers::sqrt2_v<long double> / 2;
constexpr long double kPeakDensity = kRootHalf * std::numbers::inv_sqrtpi_v<long double>;
constexpr long double kCubic = 0.044715L;

// gelu(x) = x * cdf(x), where cdf is the standard normal distribution or an approximation of it: (1 + odd(x)) / 2.
template <class Odd, class Density>
void define_gelu_by(Problem& problem, Odd odd, Density density) {
  define_unary(
      problem, [=](const auto& x) { return x * (0.5 * (1 + odd(x))); },
      [=](const auto& x, const auto& grad) {
        const auto t = odd(x);
        return grad * (0.5 * (1 + t) + x * density(x, t));
      });
}

void define_gelu(Problem& problem) {
  if (problem.text("approximate") == "tanh") {
    return define_gelu_by(
        problem, [](const auto& x) { return tanh(2 * kPeakDensity * (x + kCubic * (x * x * x))); },
        [](const auto& x, const auto& t) { return kPeakDensity * (1 - t * t) * (1 + 3 * kCubic * (x * x)); });
  }
  define_gelu_by(
      problem, [](const auto& x) { return erf(x * kRootHalf); },
      [](const auto& x, const auto& /*t*/) { return kPeakDensity * exp(-0.5 * x * x); });
}

void draw_gelu(Draw& draw) {
  draw_unary(draw);
  if (draw.chance(0.5)) draw.attr("approximate", "tanh");
}

const Registered relu_op(unary_op(
    "relu", "max(x, 0) for each element; NaN stays NaN.", [](const auto& x) { return max(x, 0); },
    [](const auto& x, const auto& grad) { return unless_nan(x, grad, select(less(0, x), grad, masked(grad))); }));

const Registered sigmoid_op(unary_op("sigmoid", "1 / (1 + exp(-x)) for each element.", sigmoid,
                                     [](const auto& x, const auto& grad) {
                                       const auto y = stored(sigmoid(x));
                                       return grad * (1 - y) * y;
                                     }));

const Registered silu_op(unary_op(
    "silu", "x * sigmoid(x) for each element.", [](const auto& x) { return x * sigmoid(x); },
    [](const auto& x, const auto& grad) {
      const auto s = sigmoid(x);
      return grad * s * (1 + x * (1 - s));
    }));

const Registered hardtanh_op({.name = "hardtanh",
                              .summary = "Each element, clamped to the range from min_val to max_val.",
                              .inputs = {input::real("input")},
                              .attrs = {attr::real("min_val").or_else(-1.0), attr::real("max_val").or_else(1.0)},
                              .define = define_hardtanh,
                              .draw = draw_hardtanh});

const Registered elu_op({.name = "elu",
                         .summary = "x where it is positive, and alpha * (exp(x) - 1) elsewhere.",
                         .inputs = {input::real("input")},
                         .attrs = {attr::real("alpha").or_else(1.0)},
                         .define = define_elu,
                         .draw = draw_elu});

const Registered softplus_op({.name = "softplus",
                              .summary = "log(1 + exp(beta * x)) / beta, or x where beta * x is past the threshold.",
                              .inputs = {input::real("input")},
                              .attrs = {attr::real("beta").or_else(1.0), attr::real("threshold").or_else(20.0)},
                              .define = define_softplus,
                              .draw = draw_softplus});

const Registered gelu_op({.name = "gelu",
                          .summary = "x times the normal distribution function of x, by erf or by tanh.",
                          .inputs = {input::real("input")},
                          .attrs = {attr::text("approximate", {"none", "tanh"}).or_else("none")},
                          .define = define_gelu,
                          .draw = draw_gelu});

}  // namespace
}  // namespace opdiff::elementwise
