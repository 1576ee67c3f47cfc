// The activations: relu, hardtanh, elu, sigmoid, silu, softplus and gelu.
//
// Where a comparison picks the slope, a NaN input passes the gradient on, as in PyTorch's CUDA and scalar CPU kernels.
#include <numbers>

#include "reference/elementwise.hpp"

namespace opdiff::elementwise {
namespace {

// 1 / (1 + exp(-x)), in the form that cannot overflow, so that very negative inputs are checked too.
Num sigmoid(const Num& x) {
  const Num small = exp(-abs(x));
  return (x.value < 0 ? small : Num(1)) / (1 + small);
}

void define_hardtanh(Problem& problem) {
  const double low = problem.real("min_val");
  const double high = problem.real("max_val");
  require(low <= high, "\"min_val\" is {}, but must not be above \"max_val\", {}", low, high);
  define_unary(
      problem, [=](const Num& x) { return min(max(x, low), high); },
      [=](const Num& x, const Num& grad) {
        if (x.is_nan()) return grad;
        return select(less(low, x), select(less(x, high), grad, masked(grad)), masked(grad));
      });
}

void draw_hardtanh(Draw& draw) {
  draw_unary(draw);
  if (draw.chance(0.6)) draw.attr("min_val", draw.pick({-2.0, -0.3, 0.0, 0.5}));
  if (draw.chance(0.6)) draw.attr("max_val", draw.pick({0.5, 0.7, 6.0}));
}

void define_elu(Problem& problem) {
  const double alpha = problem.real("alpha");
  const auto negative_side = [=](const Num& x) { return scaled(exp(x) - 1, alpha); };
  define_unary(
      problem, [=](const Num& x) { return select(less(0, x), x, negative_side(x)); },
      [=](const Num& x, const Num& grad) {
        // The slope is alpha * exp(x), which a kernel may take from the output.
        return x.is_nan() ? grad : select(less(0, x), grad, grad * (stored(negative_side(x)) + alpha));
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
      [=](const Num& x) {
        const Num z = scaled(x, beta);
        return select(less(threshold, z), x, log1p(exp(z)) / beta);
      },
      [=](const Num& x, const Num& grad) {
        const Num z = scaled(x, beta);
        const Num odds = exp(z);
        return select(less(threshold, z), grad, grad * odds / (odds + 1));
      });
}

void draw_softplus(Draw& draw) {
  draw_unary(draw);
  if (draw.chance(0.5)) draw.attr("beta", draw.pick({-1.0, 0.3, 2.0, 10.0}));
  if (draw.chance(0.5)) draw.attr("threshold", draw.pick({0.7, 2.0, 50.0}));
}

// gelu(x) = x * cdf(x), where cdf is the standard normal distribution or an approximation of it.
struct Distribution {
  Num cdf;
  Num density;
};

constexpr long double kRootHalf = std::numbers::sqrt2_v<long double> / 2;
constexpr long double kPeakDensity = kRootHalf * std::numbers::inv_sqrtpi_v<long double>;

Distribution normal_by_erf(const Num& x) { return {0.5 * (1 + erf(x * kRootHalf)), kPeakDensity * exp(-0.5 * x * x)}; }

Distribution normal_by_tanh(const Num& x) {
  constexpr long double kCubic = 0.044715L;
  const Num t = tanh(2 * kPeakDensity * (x + kCubic * (x * x * x)));
  return {0.5 * (1 + t), kPeakDensity * (1 - t * t) * (1 + 3 * kCubic * (x * x))};
}

void define_gelu(Problem& problem) {
  const auto normal = problem.text("approximate") == "tanh" ? normal_by_tanh : normal_by_erf;
  define_unary(
      problem, [=](const Num& x) { return x * normal(x).cdf; },
      [=](const Num& x, const Num& grad) {
        const auto [cdf, density] = normal(x);
        return grad * (cdf + x * density);
      });
}

void draw_gelu(Draw& draw) {
  draw_unary(draw);
  if (draw.chance(0.5)) draw.attr("approximate", "tanh");
}

const Registered relu_op(unary_op(
    "relu", "max(x, 0) for each element; NaN stays NaN.", [](const Num& x) { return max(x, 0); },
    [](const Num& x, const Num& grad) { return x.is_nan() ? grad : select(less(0, x), grad, masked(grad)); }));

const Registered sigmoid_op(unary_op("sigmoid", "1 / (1 + exp(-x)) for each element.", sigmoid,
                                     [](const Num& x, const Num& grad) {
                                       const Num y = stored(sigmoid(x));
                                       return grad * (1 - y) * y;
                                     }));

const Registered silu_op(unary_op(
    "silu", "x * sigmoid(x) for each element.", [](const Num& x) { return x * sigmoid(x); },
    [](const Num& x, const Num& grad) {
      const Num s = sigmoid(x);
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
