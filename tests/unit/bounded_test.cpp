// The rules of the bounded number, and the comparator that applies them.
#include <numeric>

#include "harness/compare/element.hpp"
#include "harness/numerics/fill.hpp"
#include "harness/numerics/sum.hpp"
#include "tests/support/catch.hpp"

using namespace opdiff;

namespace {

constexpr double kInfinity = HUGE_VAL;
const double kNan = std::nan("");

bool passes(const Num& expected, double actual, DType dtype = DType::f32) {
  return bound_used(expected, actual, dtype) <= 1;
}

Sum dot_of(const Fill& fill, int length, std::vector<float>& terms) {
  Sum sum;
  for (int i = 0; i < length; ++i) {
    const double a = round_to(DType::f32, fill_value(fill, DType::f32, 1, i));
    const double b = round_to(DType::f32, fill_value(fill, DType::f32, 2, i));
    sum.add_product(Num::exact(a), Num::exact(b));
    terms.push_back(static_cast<float>(a * b));
  }
  return sum;
}

}  // namespace

TEST_CASE("a number passes only where that is proved") {
  CHECK(passes(Num::exact(kNan), -kNan));
  CHECK(!passes(Num::within(1.0, 1e30), kNan));
  CHECK(!passes(Num::exact(kNan), 0));
  CHECK(!passes(Num::exact(kInfinity), -kInfinity));
  CHECK(passes(Num::exact(0), -0.0));
  CHECK(!passes(Num::exact(1), 1 + 0x1p-23));
  CHECK(passes(Num::exact(2049), 2048, DType::f16));
  CHECK(!passes(Num::exact(2049), 2050, DType::f16));
  CHECK(bound_used(Num::within(1.0, 0x1p-20), 1 + 0x1p-20, DType::f32) == 1 - 0x1p-4);
}

TEST_CASE("where the bound straddles overflow, both outcomes pass") {
  CHECK(passes(Num::within(65519.0, 2), kInfinity, DType::f16));
  CHECK(passes(Num::within(65521.0, 2), 65504, DType::f16));
  CHECK(!passes(Num::within(65000.0, 2), kInfinity, DType::f16));
  CHECK(!passes(Num::within(70000.0, 2), 65504, DType::f16));
}

TEST_CASE("any order of a sum passes, and a dropped term does not") {
  const ArithmeticScope scope(Arithmetic::of(DType::f32));
  for (const Fill& fill : {Fill::normal(0, 1), Fill::uniform(0.5, 1), Fill::constant(0.1)}) {
    for (const int length : {7, 1000}) {
      std::vector<float> terms;
      const Num sum = dot_of(fill, length, terms).as_output();
      CHECK(passes(sum, std::accumulate(terms.begin(), terms.end(), 0.0F)));
      CHECK(passes(sum, std::accumulate(terms.rbegin(), terms.rend(), 0.0F)));
      CHECK(!passes(sum, std::accumulate(terms.begin(), terms.end() - 1, 0.0F)));
    }
  }
}

TEST_CASE("a sum of integers is exact, unless it is scaled or an allowance applies") {
  const auto bounds = [](Allowances allowed) {
    const ArithmeticScope scope(Arithmetic::of(DType::f32, allowed));
    std::vector<float> terms;
    const Sum sum = dot_of(Fill::integers(-3, 3), 100'000, terms);
    return std::pair(sum.as_output().bound, sum.total().bound);
  };
  CHECK(bounds(0).first == 0);
  CHECK(bounds(0).second > 0);
  CHECK(bounds(kTf32).first > 0);
  CHECK(bounds(kTransform | kHalfAccumulate).first == 0);  // Neither bears on a plain f32 sum.
}

TEST_CASE("what right kernels differ on is undecidable") {
  const ArithmeticScope scope(Arithmetic::of(DType::f32));
  const Num nearly_zero = Num(0.1) - Num(0.1);
  CHECK((1 / nearly_zero).is_undecidable());
  CHECK((nearly_zero * Num::exact(kInfinity)).is_undecidable());
  CHECK((exp(Num(100)) * Num(1e-30)).is_undecidable());
  CHECK(passes(exp(Num(100)), kInfinity));
  CHECK((Num(0) * Num::exact(kInfinity)).is_nan());
  CHECK(exp(Num::exact(-kInfinity)).bound == 0);
  Sum padded;
  padded.add_zero_times(Num::exact(kInfinity));
  CHECK(padded.total().is_undecidable());
}

TEST_CASE("a branch is open only within a bound") {
  const ArithmeticScope scope(Arithmetic::of(DType::f32));
  CHECK(less(Num::within(1.0, 0.1), 1.0625) == Truth::open);
  CHECK(less(5, Num::within(1e20, 1e13)) == Truth::yes);
  CHECK(less(1, 1) == Truth::no);
  const Num both = select(Truth::open, 1, 3);
  CHECK((passes(both, 1) && passes(both, 3) && !passes(both, 3.1)));
}

TEST_CASE("an f64 reference is more precise than a double") {
  const ArithmeticScope scope(Arithmetic::of(DType::f64));
  CHECK(((Num(1) + Num(0x1p-60)) - Num(1)).value == 0x1p-60);
}

TEST_CASE("the floor of a bound's end sees what a double would round away") {
  for (const long double whole : {0.0L, 1.0L, -1.0L, 7.0L, -4096.0L, 0x1p52L - 1, 0x1p52L, -0x1p53L, 0x1p60L + 1}) {
    for (const long double x :
         {whole, std::nextafter(whole, -HUGE_VALL), std::nextafter(whole, HUGE_VALL), whole + 0.5L}) {
      CHECK(floor_of(x) == static_cast<std::int64_t>(std::floor(x)));
    }
  }
}
