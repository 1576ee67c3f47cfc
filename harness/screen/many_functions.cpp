// Elementary functions of Many, as harness/core/functions.cpp has them.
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
Many ends_of(const Many& x) {
  return lanewise([](Lane y) { return Lane{y.value - y.bound, y.value + y.bound}; }, x);
}

Many enclosed(const Many& values, const Many& ends, OwnError own = {}) {
  const auto enclose = [own](Lane y, Lane end) {
    const double carried = std::max(std::abs(end.value - y.value), std::abs(end.bound - y.value));
    return rounded_lane(y.value + 0 * (end.value + end.bound),
                        carried + own.relative * (std::abs(y.value) + carried) + own.absolute);
  };
  return lanewise(enclose, values, ends);
}

Many applied(Elementary function, const Many& x) {
  Many values = without_bound(x);
  apply(function, values.value, values.count);
  return values;
}

void apply_to_ends(Elementary function, Many& ends) {
  apply(function, ends.value, ends.count);
  apply(function, ends.bound, ends.count);
}

Many monotonic(Elementary function, const Many& x, OwnError own = {}) {
  const Many values = applied(function, x);
  if (std::all_of(x.bound, x.bound + x.count, [](double bound) { return bound == 0; })) {
    return lanewise([own](Lane y) { return rounded_lane(y.value, own.relative * std::abs(y.value) + own.absolute); },
                    values);
  }
  Many ends = ends_of(x);
  apply_to_ends(function, ends);
  return enclosed(values, ends, own);
}

// Leaves out the lanes that come near `pole` or lie below it.
Many above(double pole, const Many& x) {
  return lanewise([pole](Lane y) { return Lane{y.value - 2 * y.bound > pole ? y.value : kUnknown, y.bound}; }, x);
}

template <class Root>
Many of_root(const Many& x, Root root) {
  const auto both = [root](Lane y) { return Lane{root(y.value - y.bound), root(y.value + y.bound)}; };
  return enclosed(lanewise([root](Lane y) { return Lane{root(y.value), 0}; }, x), lanewise(both, x));
}

}  // namespace

Many exp(const Many& x) { return monotonic(Elementary::exp, x); }
Many log(const Many& x) { return monotonic(Elementary::log, above(0, x)); }
Many log1p(const Many& x) { return monotonic(Elementary::log1p, above(-1, x)); }
Many tanh(const Many& x) { return monotonic(Elementary::tanh, x); }
Many erf(const Many& x) { return monotonic(Elementary::erf, x, {.relative = 0, .absolute = kFourUlps}); }

Many sqrt(const Many& x) {
  return of_root(above(0, x), [](double y) { return std::sqrt(y); });
}

Many rsqrt(const Many& x) {
  return of_root(above(0, x), [](double y) { return 1 / std::sqrt(y); });
}

// As exp(exponent * log(base)), which in doubles is far closer than the bound.
Many pow(const Many& base, const Many& exponent) {
  const Many positive = above(0, base);
  Many log_ends = ends_of(positive);
  apply_to_ends(Elementary::log, log_ends);
  const auto corners = [](Lane logs, Lane y) {
    const double a = logs.value * (y.value - y.bound);
    const double b = logs.value * (y.value + y.bound);
    const double c = logs.bound * (y.value - y.bound);
    const double d = logs.bound * (y.value + y.bound);
    return Lane{std::min(std::min(a, b), std::min(c, d)), std::max(std::max(a, b), std::max(c, d))};
  };
  Many ends = lanewise(corners, log_ends, exponent);
  apply_to_ends(Elementary::exp, ends);
  const auto product = [](Lane logarithm, Lane y) { return Lane{logarithm.value * y.value, 0}; };
  return enclosed(applied(Elementary::exp, lanewise(product, applied(Elementary::log, positive), exponent)), ends);
}

}  // namespace opdiff
