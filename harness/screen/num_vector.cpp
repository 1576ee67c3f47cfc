// The four operations, storage and branches, as harness/numerics/bounded.cpp has them.
#include "harness/screen/lanewise.hpp"

namespace opdiff {
namespace {

using namespace detail;

// It is 0, or NaN if either is.
double poison(double a, double b) { return 0 * a + 0 * b; }

Lane sum_of(Lane a, Lane b) {
  return rounded_lane(a.value + b.value, a.bound + b.bound + 2 * kRoundoff * (std::abs(a.value) + std::abs(b.value)));
}

OPDIFF_VECTORIZED void spread(Lane lane, NumVector& into) {
  std::fill_n(into.value, NumVector::kLanes, lane.value);
  std::fill_n(into.bound, NumVector::kLanes, lane.bound);
}

struct Extent {
  double highest;
  double magnitude;
};

OPDIFF_VECTORIZED Extent extent_of(const NumVector& x) {
  double highest = -HUGE_VAL;
  double magnitude = 0;
#pragma omp simd reduction(max : highest) reduction(+ : magnitude)
  for (int i = 0; i < x.count; ++i) {
    highest = x.value[i] > highest ? x.value[i] : highest;
    magnitude += std::abs(x.value[i]);
  }
  return {highest, magnitude};
}

}  // namespace

NumVector::NumVector(const Num& number) : count(kLanes) { spread({known_value(number), number.bound}, *this); }

void NumVector::set(int lane, const Num& number) {
  value[lane] = known_value(number);
  bound[lane] = number.bound;
}

NumVector operator+(const NumVector& a, const NumVector& b) {
  return lanewise([](Lane x, Lane y) { return sum_of(x, y); }, a, b);
}

NumVector operator-(const NumVector& a, const NumVector& b) {
  return lanewise([](Lane x, Lane y) { return sum_of(x, {-y.value, y.bound}); }, a, b);
}

NumVector operator*(const NumVector& a, const NumVector& b) {
  const auto product = [](Lane x, Lane y) {
    const double carried = std::abs(x.value) * y.bound + (std::abs(y.value) + y.bound) * x.bound;
    return rounded_lane(x.value * y.value, carried + kRoundoff * std::abs(x.value * y.value));
  };
  return lanewise(product, a, b);
}

NumVector operator/(const NumVector& a, const NumVector& b) {
  const auto divide = [](Lane x, Lane y) {
    const double quotient = x.value / (std::abs(y.value) > 2 * y.bound ? y.value : kUnknown);
    const double carried = (x.bound + std::abs(quotient) * y.bound) / (std::abs(y.value) - y.bound);
    return rounded_lane(quotient, carried + 2 * kRoundoff * std::abs(quotient));
  };
  return lanewise(divide, a, b);
}

NumVector operator-(const NumVector& a) {
  return lanewise([](Lane x) { return Lane{-x.value, x.bound}; }, a);
}

NumVector abs(const NumVector& a) {
  return lanewise([](Lane x) { return Lane{std::abs(x.value), x.bound}; }, a);
}

NumVector without_bound(const NumVector& a) {
  return lanewise([](Lane x) { return Lane{x.value, 0}; }, a);
}

NumVector stored(const NumVector& x) {
  const auto store = [format = format_of(current_arithmetic.saved)](Lane y) {
    const double reach = std::abs(y.value) + y.bound;
    const double spacing = binade_of(std::max(reach, format.smallest)) * (2 * format.roundoff);
    return Lane{2 * reach < format.largest ? y.value : kUnknown, y.bound + spacing};
  };
  return lanewise(store, x);
}

NumVector staged(const NumVector& x) {
  if (current_arithmetic.allows(kHalfIntermediates)) return stored(x);
  return lanewise([](Lane y) { return y; }, x);
}

NumVector less(const NumVector& a, const NumVector& b) {
  const auto compare = [](Lane x, Lane y) {
    const double gap = y.value - x.value;
    const double margin = 2 * (x.bound + y.bound);
    return Lane{gap > margin ? 1 : (gap <= -margin ? 0 : kUnknown), 0};
  };
  return lanewise(compare, a, b);
}

NumVector select(const NumVector& condition, const NumVector& if_yes, const NumVector& if_no) {
  const auto choose = [](Lane truth, Lane yes, Lane no) {
    return Lane{(truth.value > 0 ? yes.value : no.value) + 0 * truth.value, truth.value > 0 ? yes.bound : no.bound};
  };
  return lanewise(choose, condition, if_yes, if_no);
}

NumVector either(const NumVector& a, const NumVector& b) {
  const auto cover = [](Lane x, Lane y) {
    const double lower = std::min(x.value - x.bound, y.value - y.bound);
    const double upper = std::max(x.value + x.bound, y.value + y.bound);
    return Lane{(lower + upper) / 2 + poison(x.value, y.value), (upper - lower) / 2};
  };
  return lanewise(cover, a, b);
}

NumVector max(const NumVector& a, const NumVector& b) {
  const auto larger = [](Lane x, Lane y) {
    const double top = std::max(x.value, y.value);
    return Lane{top + poison(x.value, y.value), std::max(x.value - top + x.bound, y.value - top + y.bound)};
  };
  return lanewise(larger, a, b);
}

NumVector min(const NumVector& a, const NumVector& b) { return -max(-a, -b); }

NumVector masked(const NumVector& grad) {
  return lanewise([](Lane x) { return Lane{0 * x.value, 0}; }, grad);
}

NumVector NumVector::widened_as(const NumVector& other) const {
  return lanewise([](Lane x, Lane y) { return Lane{x.value + 0 * y.value, x.bound + y.bound}; }, *this, other);
}

Num largest_of(const NumVector& x) {
  const Extent extent = extent_of(x);
  return std::isnan(extent.magnitude) ? Num::undecidable() : Num::exact(extent.highest);
}

double magnitude_of(const NumVector& x) { return extent_of(x).magnitude; }

}  // namespace opdiff
