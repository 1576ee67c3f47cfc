#include <limits>
#include <random>

#include "ops/kernels/core/dtype.hpp"
#include "tests/support/catch.hpp"

namespace opdiff::kernels {
namespace {

/// Counts the faults at every finite value up to `largest`, and at and beside the midpoint above it.
template <class T>
int rounding_faults(std::uint16_t largest) {
  const auto value = [](int bits) -> float { return with_bits_of<T>(static_cast<std::uint16_t>(bits)); };
  int faults = 0;
  for (int bits = 0; bits <= largest; ++bits) {
    const float gap = bits < largest ? value(bits + 1) - value(bits) : value(bits) - value(bits - 1);
    const float middle = value(bits) + gap / 2;
    faults += T(value(bits)).bits != bits || T(-value(bits)).bits != (bits | 0x8000);
    faults += T(middle).bits != bits + bits % 2;
    faults += T(std::nextafter(middle, 0.0F)).bits != bits;
    faults += T(std::nextafter(middle, INFINITY)).bits != bits + 1;
  }
  return faults;
}

TEST_CASE("the kernels round to the nearest 16-bit float, and ties to even") {
  CHECK(static_cast<float>(with_bits_of<Half>(std::uint16_t{1})) == 0x1p-24F);
  CHECK(static_cast<float>(with_bits_of<Half>(std::uint16_t{0x7bff})) == 65504);
  CHECK(rounding_faults<Half>(0x7bff) == 0);
  CHECK(rounding_faults<BFloat16>(0x7f7f) == 0);
}

TEST_CASE("the kernels keep a NaN whose payload does not fit in 16 bits") {
  for (const std::uint32_t bits : {0x7f800001U, 0xffffffffU}) {
    CHECK(std::isnan(static_cast<float>(Half(with_bits_of<float>(bits)))));
    CHECK(std::isnan(static_cast<float>(BFloat16(with_bits_of<float>(bits)))));
  }
}

TEST_CASE("a Divisor is exact up to the largest index") {
  std::mt19937_64 random(1);
  int faults = 0;
  for (int trial = 0; trial < 100000; ++trial) {
    const Index divisor = greater(static_cast<Index>(random() >> (1 + trial % 63)), 1);
    const Index multiple = std::numeric_limits<Index>::max() / divisor * divisor;
    for (const Index dividend : {Index{0}, divisor - 1, divisor, multiple - 1, multiple}) {
      faults += Divisor(divisor).divide(dividend) != dividend / divisor;
    }
  }
  CHECK(faults == 0);
}

TEST_CASE("a Divisor is exact in 32 bits up to 2^31") {
  constexpr int kLargest = std::numeric_limits<int>::max();
  std::mt19937 random(1);
  int faults = 0;
  for (int trial = 0; trial < 100000; ++trial) {
    const int divisor = trial < 31 ? 1 << trial : std::max(static_cast<int>(random() >> (1 + trial % 31)), 1);
    const int multiple = kLargest / divisor * divisor;
    for (const int dividend : {0, divisor - 1, divisor, multiple - 1, multiple, kLargest}) {
      faults += Divisor(divisor).divide_narrow(dividend) != dividend / divisor;
    }
  }
  CHECK(faults == 0);
}

}  // namespace
}  // namespace opdiff::kernels
