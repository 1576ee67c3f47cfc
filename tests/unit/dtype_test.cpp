#include "harness/numerics/dtype.hpp"

#include <cmath>

#include "tests/support/catch.hpp"

using namespace opdiff;

TEST_CASE("every 16-bit value survives a round trip, and midpoints round to even") {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    int faults = 0;
    for (std::uint64_t bits = 0; std::isfinite(decode(dtype, bits + 1)); ++bits) {
      const double value = decode(dtype, bits);
      const double midpoint = (value + decode(dtype, bits + 1)) / 2;
      faults += encode(dtype, value) != bits || encode(dtype, -value) != (bits | 0x8000);
      faults += encode(dtype, midpoint) != bits + bits % 2;
      faults += encode(dtype, std::nextafter(midpoint, 0)) != bits;
      faults += encode(dtype, std::nextafter(midpoint, HUGE_VAL)) != bits + 1;
      faults += ulp(dtype, value) != decode(dtype, bits + 1) - value;
    }
    CHECK(faults == 0);
  }
}

TEST_CASE("rounding overflows half a spacing past the largest value") {
  CHECK(round_to(DType::f16, 65519.9) == 65504);
  CHECK(std::isinf(round_to(DType::f16, 65520)));
  CHECK(std::isinf(round_to(DType::bf16, 1e39)));
  CHECK(std::signbit(round_to(DType::f32, -std::nan(""))));
}

TEST_CASE("dtypes have their everyday names") {
  CHECK(dtype_named("Float32") == DType::f32);
  CHECK(dtype_named("HALF") == DType::f16);
  CHECK(dtype_named("bfloat16") == DType::bf16);
  CHECK(!dtype_named("f8"));
}
