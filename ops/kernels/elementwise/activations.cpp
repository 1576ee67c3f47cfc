// relu, hardtanh, elu, softplus, sigmoid, silu and gelu. Each comparison is written so that NaN passes through.
#include "ops/arguments/elementwise.hpp"
#include "ops/kernels/core/math.hpp"
#include "ops/kernels/elementwise/unary.hpp"

namespace opdiff::kernels::activations {
namespace {

template <class A>
struct Relu {
  explicit Relu(const Context& /*context*/) {}

  OPDIFF_HD A value(A x) const { return x <= 0 ? 0 : x; }
  OPDIFF_HD A gradient(A x, A upstream) const { return x <= 0 ? 0 : upstream; }
};

template <class A>
struct Hardtanh {
  A low, high;

  explicit Hardtanh(const Context& context) : Hardtanh(arguments::hardtanh_range(context)) {}
  explicit Hardtanh(arguments::Range range) : low(range.low), high(range.high) {}

  OPDIFF_HD A value(A x) const { return x < low ? low : (x > high ? high : x); }
  OPDIFF_HD A gradient(A x, A upstream) const { return x <= low || x >= high ? 0 : upstream; }
};

template <class A>
struct Elu {
  A alpha;

  explicit Elu(const Context& context) : alpha(context.real("alpha")) {}

  OPDIFF_HD A value(A x) const { return x <= 0 ? alpha * std::expm1(x) : x; }
  OPDIFF_HD A gradient(A x, A upstream) const { return x <= 0 ? upstream * (alpha * std::exp(x)) : upstream; }
};

template <class A>
OPDIFF_HD A logistic(A x) {
  return 1 / (1 + std::exp(-x));
}

template <class A>
struct Softplus {
  A beta, threshold;

  explicit Softplus(const Context& context)
      : beta(arguments::softplus_beta(context)), threshold(context.real("threshold")) {}

  OPDIFF_HD A value(A x) const { return x * beta > threshold ? x : std::log1p(std::exp(x * beta)) / beta; }
  OPDIFF_HD A gradient(A x, A upstream) const {
    return x * beta > threshold ? upstream : upstream * logistic(x * beta);
  }
};

/// sigmoid, or with `gates`, silu: x times its own sigmoid.
template <class A>
struct Sigmoid {
  bool gates;

  Sigmoid(const Context& /*context*/, bool gates_input) : gates(gates_input) {}

  OPDIFF_HD A value(A x) const { return (gates ? x : 1) * logistic(x); }
  OPDIFF_HD A gradient(A x, A upstream) const {
    const A s = logistic(x);
    return upstream * s * (gates ? 1 + x * (1 - s) : 1 - s);
  }
};

template <class A>
struct Gelu {
  static constexpr A kRootTwoOverPi = 0.79788456080286536;
  static constexpr A kCubic = 0.044715;
  static constexpr int kModes = 2;
  OPDIFF_HD int mode() const { return by_tanh ? 1 : 0; }

  bool by_tanh;

  explicit Gelu(const Context& context) : by_tanh(arguments::gelu_is_by_tanh(context)) {}

  /// Twice the approximate distribution function, less 1.
  OPDIFF_HD A odd_part(A x) const { return std::tanh(kRootTwoOverPi * x * (1 + kCubic * x * x)); }
  OPDIFF_HD A value(A x) const { return by_tanh ? x / 2 * (1 + odd_part(x)) : x * normal_cdf(x); }
  OPDIFF_HD A gradient(A x, A upstream) const {
    if (!by_tanh) return upstream * (normal_cdf(x) + normal_density(x) * x);
    const A odd = odd_part(x);
    const A bell = (1 - odd * odd) * (1 + 3 * kCubic * x * x);
    return upstream * ((1 + odd + kRootTwoOverPi * bell * x) / 2);
  }
};

const Registration kRelu = unary<Relu>("relu");
const Registration kHardtanh = unary<Hardtanh>("hardtanh");
const Registration kElu = unary<Elu>("elu");
const Registration kSoftplus = unary<Softplus>("softplus");
const Registration kSigmoid = unary<Sigmoid, false>("sigmoid");
const Registration kSilu = unary<Sigmoid, true>("silu");
const Registration kGelu = unary<Gelu>("gelu");

}  // namespace
}  // namespace opdiff::kernels::activations
