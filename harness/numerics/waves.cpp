#include "harness/numerics/waves.hpp"

#include <algorithm>

#include "harness/numerics/rounding.hpp"

namespace opdiff {
namespace {

// PTX documents sin.approx and cos.approx as good to 2^-20.5 up to 2 pi, and to 2^-14.7 up to 100 pi. This line lies
// above both. It rises because the angle is first scaled to turns in f32.
double error_of_fast_wave(double angle) { return 0x1.7p-21 + 0x1p-22 * std::abs(angle); }

template <class Function>
Num of_wave(const Num& x, Function function) {
  if (detail::is_lost(x)) return Num::undecidable();
  if (!std::isfinite(x.value)) return Num::exact(NAN);
  return detail::in_reference_precision([&]<class Real>(Real) {
    const Real value = function(detail::value_as<Real>(x));
    // No slope is over 1, and no two values are over 2 apart.
    const double fast = current_arithmetic.allows(kFastMath) ? error_of_fast_wave(x.value) : 0;
    const Real carried = std::min(x.bound + fast, 2.0);
    const double four_ulps = 8 * current_arithmetic.u;
    return detail::rounded<Real>(value, carried + four_ulps * (std::abs(value) + carried));
  });
}

}  // namespace

Num sin(const Num& x) {
  return of_wave(x, [](auto at) { return std::sin(at); });
}

Num cos(const Num& x) {
  return of_wave(x, [](auto at) { return std::cos(at); });
}

}  // namespace opdiff
