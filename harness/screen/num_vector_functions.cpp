// Elementary functions of NumVector, as harness/numerics/functions.cpp has them.
#include "harness/screen/lanewise.hpp"
#include "harness/screen/vector_math.hpp"

namespace opdiff {
namespace {

using namespace detail;

constexpr double kFourUlps = 8 * kRoundoff;

struct OwnError {
  double relative = kFourUlps;
  double absolute = 0;
};

// The two ends of each lane's range. The lower takes the place of the value, and the upper that of the bound.
NumVector ends_of(const NumVector& x) {
  return lanewise([](Lane y) { return Lane{y.value - y.bound, y.value + y.bound}; }, x);
}

NumVector enclosed(const NumVector& values, const NumVector& ends, OwnError own = {}) {
  const auto enclose = [own](Lane y, Lane end) {
    const double carried = std::max(std::abs(end.value - y.value), std::abs(end.bound - y.value));
    return rounded_lane(y.value + 0 * (end.value + end.bound),
                        carried + own.relative * (std::abs(y.value) + carried) + own.absolute);
  };
  return lanewise(enclose, values, ends);
}

NumVector applied(Elementary function, const NumVector& x) {
  NumVector values = without_bound(x);
  apply(function, values.value, values.count);
  return values;
}

NumVector monotonic(Elementary function, const NumVector& x, OwnError own = {}) {
  const NumVector values = applied(function, x);
  if (std::all_of(x.bound, x.bound + x.count, [](double bound) { return bound == 0; })) {
    return lanewise([own](Lane y) { return rounded_lane(y.value, own.relative * std::abs(y.value) + own.absolute); },
                    values);
  }
  NumVector ends = ends_of(x);
  apply(function, ends.value, ends.count);
  apply(function, ends.bound, ends.count);
  return enclosed(values, ends, own);
}

// Short series stand in for a second and a third call of the function. They are good to 1e-7 up to this.
constexpr double kSmall = 0.125;

double small_expm1(double x) {
  const double series = x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120)))));
  return std::abs(x) <= kSmall ? series : kUnknown;
}

double small_log1p(double x) {
  const double series = x * (1 - x * (1.0 / 2 - x * (1.0 / 3 - x * (1.0 / 4 - x * (1.0 / 5 - x * (1.0 / 6))))));
  return std::abs(x) <= kSmall / 2 ? series : kUnknown;
}

Lane with_carried(double value, double carried) {
  return rounded_lane(value, carried + kFourUlps * (std::abs(value) + carried));
}

// Leaves out the lanes that come near `pole` or lie below it.
NumVector above(double pole, const NumVector& x) {
  return lanewise([pole](Lane y) { return Lane{y.value - 2 * y.bound > pole ? y.value : kUnknown, y.bound}; }, x);
}

template <class Root>
NumVector of_root(const NumVector& x, Root root) {
  const auto both = [root](Lane y) { return Lane{root(y.value - y.bound), root(y.value + y.bound)}; };
  return enclosed(lanewise([root](Lane y) { return Lane{root(y.value), 0}; }, x), lanewise(both, x));
}

}  // namespace

NumVector exp(const NumVector& x) {
  // Far below underflow, as a masked score is, no bound matters.
  const auto enclose = [](Lane y, Lane at) {
    return with_carried(y.value, y.value * small_expm1(at.value + at.bound < -200 ? 0 : at.bound));
  };
  return lanewise(enclose, applied(Elementary::exp, x), x);
}

NumVector log(const NumVector& x) { return monotonic(Elementary::log, above(0, x)); }
NumVector log1p(const NumVector& x) { return monotonic(Elementary::log1p, above(-1, x)); }
NumVector tanh(const NumVector& x) { return monotonic(Elementary::tanh, x); }
NumVector erf(const NumVector& x) { return monotonic(Elementary::erf, x, {.relative = 0, .absolute = kFourUlps}); }

NumVector sqrt(const NumVector& x) {
  return of_root(above(0, x), [](double y) { return std::sqrt(y); });
}

NumVector rsqrt(const NumVector& x) {
  return of_root(above(0, x), [](double y) { return 1 / std::sqrt(y); });
}

// As exp(exponent * log(base)), which in doubles is far closer than the bound.
NumVector pow(const NumVector& base, const NumVector& exponent) {
  const NumVector logs = applied(Elementary::log, above(0, base));
  const auto product = [](Lane logarithm, Lane y) { return Lane{logarithm.value * y.value, 0}; };
  const auto enclose = [](Lane power, Lane logarithm, Lane x, Lane y) {
    const double share = x.bound / x.value;
    // How far the power's logarithm moves at an end of the base's range, and at the worse end of the exponent's.
    const auto moves = [&](double by) {
      const double slack = y.bound * std::abs(logarithm.value + by);
      return Lane{y.value * by - slack, y.value * by + slack};
    };
    const Lane down = moves(small_log1p(-share));
    const Lane up = moves(small_log1p(share));
    const double below = -small_expm1(std::min(down.value, up.value));
    const double beyond = small_expm1(std::max(down.bound, up.bound));
    return with_carried(power.value + 0 * (below + beyond), power.value * std::max(below, beyond));
  };
  return lanewise(enclose, applied(Elementary::exp, lanewise(product, logs, exponent)), logs, base, exponent);
}

}  // namespace opdiff
