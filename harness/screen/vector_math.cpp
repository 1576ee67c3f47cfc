// The C library offers its vector forms only under -ffast-math, so this file has that flag, and does no arithmetic.
#include "harness/screen/vector_math.hpp"

#include <cmath>

#include "harness/system/vectorized.hpp"

namespace opdiff {
namespace {

OPDIFF_VECTORIZED void apply_to_all(Elementary function, double* values, int count) {
  const auto each = [&](auto scalar) {
    for (int i = 0; i < count; ++i) values[i] = scalar(values[i]);
  };
  switch (function) {
    case Elementary::exp:
      return each([](double x) { return std::exp(x); });
    case Elementary::log:
      return each([](double x) { return std::log(x); });
    case Elementary::log1p:
      return each([](double x) { return std::log1p(x); });
    case Elementary::tanh:
      return each([](double x) { return std::tanh(x); });
    case Elementary::erf:
      return each([](double x) { return std::erf(x); });
  }
}

}  // namespace

void apply(Elementary function, double* values, int count) { apply_to_all(function, values, count); }

}  // namespace opdiff
