// The elementary functions. They share one kernel for each dtype: every thread takes the same branch.
#include "ops/kernels/elementwise/unary.hpp"

namespace opdiff::kernels::elementary {
namespace {

enum class Function : std::uint8_t { kNeg, kSin, kCos, kExp, kLog, kSqrt, kRsqrt, kTanh, kErf };

// The reduction of a large angle is long, so a GPU kernel has one copy of it.
template <class A>
OPDIFF_SHARED A wave(bool sine, A x) {
  return sine ? std::sin(x) : std::cos(x);
}

template <class A>
struct Elementary {
  static constexpr int kModes = static_cast<int>(Function::kErf) + 1;
  OPDIFF_HD int mode() const { return static_cast<int>(function); }

  Function function;

  Elementary(const Context& /*context*/, Function which) : function(which) {}

  OPDIFF_HD A value(A x) const {
    if (function == Function::kNeg) return -x;
    if (function == Function::kSin || function == Function::kCos) return wave(function == Function::kSin, x);
    if (function == Function::kExp) return std::exp(x);
    if (function == Function::kLog) return std::log(x);
    if (function == Function::kSqrt) return std::sqrt(x);
    if (function == Function::kRsqrt) return 1 / std::sqrt(x);
    return function == Function::kTanh ? std::tanh(x) : std::erf(x);
  }

  OPDIFF_HD A gradient(A x, A upstream) const {
    constexpr A kTwoOverRootPi = 1.1283791670955126;
    if (function == Function::kNeg) return -upstream;
    if (function == Function::kSin) return upstream * wave(false, x);
    if (function == Function::kCos) return -upstream * wave(true, x);
    if (function == Function::kLog) return upstream / x;
    if (function == Function::kErf) return upstream * (kTwoOverRootPi * std::exp(-x * x));
    const A y = value(x);
    if (function == Function::kExp) return upstream * y;
    if (function == Function::kSqrt) return upstream / (2 * y);
    return upstream * (function == Function::kRsqrt ? y * y * y / -2 : 1 - y * y);
  }
};

const Registration kNeg = unary<Elementary, Function::kNeg>("neg");
const Registration kSin = unary<Elementary, Function::kSin>("sin");
const Registration kCos = unary<Elementary, Function::kCos>("cos");
const Registration kExp = unary<Elementary, Function::kExp>("exp");
const Registration kLog = unary<Elementary, Function::kLog>("log");
const Registration kSqrt = unary<Elementary, Function::kSqrt>("sqrt");
const Registration kRsqrt = unary<Elementary, Function::kRsqrt>("rsqrt");
const Registration kTanh = unary<Elementary, Function::kTanh>("tanh");
const Registration kErf = unary<Elementary, Function::kErf>("erf");

}  // namespace
}  // namespace opdiff::kernels::elementary
