#include "harness/numerics/bulk.hpp"

#include <vector>

#include "tests/support/catch.hpp"

namespace opdiff {
namespace {

TEST_CASE("a run of a fill has the bits of its single elements") {
  constexpr std::int64_t kCount = 5003;
  // These reach every dtype's subnormals, its overflow, and the ties of the 16-bit ones.
  const Fill fills[] = {
      Fill::normal(0, 1),       Fill::normal(1000, 3),       Fill::normal(0, 1e-6),   Fill::normal(0, 1e-39),
      Fill::normal(0, 6e4),     Fill::normal(0, 3e38),       Fill::normal(0, 1e308),  Fill::normal(2049, 0),
      Fill::normal(257, 0),     Fill::normal(65520, 0),      Fill::normal(-0.0, 0),   Fill::uniform(-1, 1),
      Fill::uniform(0, 1e-310), Fill::uniform(65500, 65530), Fill::integers(-3, 300), Fill::constant(0.1),
      Fill::normal(0, 100),     Fill::normal(0, 0.003),      Fill::special()};
  for (const DType dtype : {DType::f64, DType::f32, DType::f16, DType::bf16, DType::e4m3, DType::e5m2, DType::e4m3fnuz,
                            DType::e5m2fnuz, DType::e8m0, DType::e2m1}) {
    for (const Fill& fill : fills) {
      const FillRange run{fill, dtype, 12345, (std::int64_t{1} << 32) - 7, is_packed(dtype) ? 1 : 3, kCount};
      std::vector<double> values(kCount);
      std::vector<std::uint64_t> packed(kCount);
      fill_values(run, values.data());
      fill_bits(run, packed.data());
      std::int64_t differences = 0;
      for (std::int64_t i = 0; i < kCount; ++i) {
        const std::uint64_t bits = encode(dtype, fill_value(fill, dtype, run.key, run.first + i * run.step));
        differences += load_bits(packed.data(), byte_width(dtype), i) !=
                       stored_fill(fill, dtype, run.key, run.first + i * run.step);
        differences += same_bits<std::uint64_t>(values[i]) != same_bits<std::uint64_t>(decode(dtype, bits));
      }
      INFO(name_of(dtype) << " " << fill.first << " " << fill.second);
      CHECK(differences == 0);
    }
  }
}

TEST_CASE("every 16-bit pattern decodes alike in a run and alone") {
  std::vector<std::uint16_t> patterns(1 << 16);
  for (std::size_t bits = 0; bits < patterns.size(); ++bits) patterns[bits] = bits;
  for (const DType dtype : {DType::f16, DType::bf16}) {
    std::vector<double> values(patterns.size());
    decode_all(dtype, patterns.data(), std::ssize(patterns), values.data());
    std::int64_t differences = 0;
    for (const std::uint16_t bits : patterns) {
      const double alone = decode(dtype, bits);
      differences += std::isnan(alone) ? !std::isnan(values[bits]) : values[bits] != alone;
    }
    CHECK(differences == 0);
  }
}

}  // namespace
}  // namespace opdiff
