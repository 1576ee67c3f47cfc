#include "harness/numerics/fill.hpp"

#include "tests/support/catch.hpp"

using namespace opdiff;

TEST_CASE("the generator is SplitMix64") {
  // The first outputs of its published reference code for the seed 1234567.
  CHECK(random_bits(1234567, 0) == 6457827717110365317U);
  CHECK(random_bits(1234567, 1) == 3203168211198807973U);
}

TEST_CASE("the normal fill follows the normal distribution, tails included") {
  for (const double p : {1e-15, 1e-6, 0.02, 0.03, 0.3, 0.5, 0.9, 0.9999}) {
    CHECK(std::erfc(-detail::normal_quantile(p) / std::sqrt(2)) / 2 == Approx(p).epsilon(1e-6));
  }
}

TEST_CASE("inputs keep their bits in every release") {
  const auto digest = [](const Fill& fill) {
    std::uint64_t state = 0;
    for (std::int64_t i = 0; i < 10'000; ++i) {
      const double value = fill_value(fill, DType::f64, stream_key(7, "input"), i * 1'000'003);
      state = random_bits(state, same_bits<std::uint64_t>(value));
    }
    return state;
  };
  CHECK(digest(Fill::normal(1, 3)) == 0x4315067F17ED47F8U);
  CHECK(digest(Fill::uniform(-1, 3)) == 0x585DC21A7AB1BD26U);
  CHECK(digest(Fill::integers(-5, 1000)) == 0x2ABED022A41CC2AFU);
  CHECK(digest(Fill::special()) == 0x277C042D2F6E4187U);
}
