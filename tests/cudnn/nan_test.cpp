// Inputs that are not finite go only to engines that promise to keep NaN.
#include <sys/mman.h>

#include <cmath>

#include "ops/cudnn/finite.hpp"
#include "tests/cudnn/expect.hpp"

namespace opdiff::cudnn::test {
namespace {

bool finite(void* data, DLDataType dtype, const Sizes& shape, const Sizes& strides) {
  opdiff_call call{};
  return is_finite({.shape = shape, .strides = strides, .dtype = dtype, .address = [data] { return data; }},
                   described_gpu(90), common::Call(&call));
}

/// Zeros, but for the last element of the input `spoilt`, whose bits are all set: a NaN in each dtype.
Answer prepared(DLDataType dtype, const std::string& spoilt, const std::string& variant = "") {
  Case asked{.op = "conv",
             .numbers = {{"stride", {1}}, {"padding", {1}}, {"dilation", {1}}, {"groups", {1}}},
             .dtype = dtype,
             .every_engine = !variant.empty(),
             .variant = variant};
  std::map<std::string, std::vector<char>> memory;
  for (const std::string name : {"input", "weight", "grad_output"}) {
    const Sizes shape = name == "weight" ? Sizes{64, 64, 3, 3} : Sizes{8, 64, 28, 28};
    std::vector<char>& bytes = memory[name] = std::vector<char>(plugin::element_count(shape) * dtype.bits / 8);
    if (name == spoilt) std::fill(bytes.end() - dtype.bits / 8, bytes.end(), -1);
    asked.inputs[name] = {
        .shape = shape, .strides = common::channels_last(shape), .alignment = 16, .data = bytes.data()};
  }
  return query(asked);
}

/// The outputs whose engine was replaced.
std::string replaced(const Answer& answer) {
  INFO(answer.message);
  CHECK(answer.status == OPDIFF_OK);
  std::string outputs;
  for (const std::string& name : answer.algorithms) {
    if (name.ends_with("(to keep NaN)")) outputs += name.substr(0, name.find(':') + 1);
  }
  return outputs;
}

}  // namespace

TEST_CASE("a NaN changes the engine of just the operations that read it") {
  for (const DLDataType dtype : {kF16, kBF16}) {
    CHECK(replaced(prepared(dtype, "")).empty());
    CHECK(replaced(prepared(dtype, "input")) == "output:grad_weight:");
    CHECK(replaced(prepared(dtype, "weight")) == "output:grad_input:");
    CHECK(replaced(prepared(dtype, "grad_output")) == "grad_input:grad_weight:");
  }
  CHECK(replaced(prepared(kF32, "weight")).starts_with("output:"));
  CHECK(prepared(kF64, "weight").status == OPDIFF_OK);
}

TEST_CASE("minus infinity is an ordinary value of a mask, and no other that is not finite is") {
  const auto passes = [](float last) {
    float mask[] = {0, -INFINITY, last};
    opdiff_call call{};
    return is_finite_or_masked({.shape = {3}, .strides = {1}, .dtype = kF32, .address = [&] { return &mask; }},
                               described_gpu(90), common::Call(&call));
  };
  CHECK(passes(1));
  CHECK_FALSE(passes(INFINITY));
  CHECK_FALSE(passes(-NAN));
}

TEST_CASE("a named engine that may lose NaN declines one") {
  const std::string usual = prepared(kF16, "").algorithms.at(0);
  const std::string variant = usual.substr(0, usual.find(' '));
  CHECK(prepared(kF16, "", variant).status == OPDIFF_OK);
  const Answer answer = prepared(kF16, "input", variant);
  CHECK(answer.status == OPDIFF_UNSUPPORTED);
  CHECK(answer.message.find("keeps NaN") != std::string::npos);
}

TEST_CASE("the largest value of each dtype is finite, and its infinity is not") {
  for (auto [dtype, infinity] : {std::pair<DLDataType, std::uint64_t>(kF16, 0x7c00),
                                 {kBF16, 0x7f80},
                                 {kF32, 0x7f800000},
                                 {kF64, 0x7ff0000000000000}}) {
    std::uint64_t largest = infinity - 1;
    CHECK(finite(&largest, dtype, {1}, {1}));
    CHECK(!finite(&infinity, dtype, {1}, {1}));
  }
}

TEST_CASE("each element is looked at, in a tensor of several pieces too, and no gap is") {
  const std::pair<Sizes, Sizes> layouts[] = {
      {{3, 700'001}, {700'001, 1}}, {{3, 700'001}, {2, 7}}, {{2, 1'100'000}, {1'100'003, 1}}, {{5, 3}, {5000, 1200}}};
  for (const auto& [shape, strides] : layouts) {
    const auto at = [&strides = strides](std::int64_t row, std::int64_t column) {
      return row * strides[0] + column * strides[1];
    };
    std::vector<float> values(at(shape[0] - 1, shape[1] - 1) + 1, NAN);
    for (std::int64_t row = 0; row < shape[0]; ++row) {
      for (std::int64_t column = 0; column < shape[1]; ++column) values[at(row, column)] = 1;
    }
    CHECK(finite(values.data(), kF32, shape, strides));
    for (const std::int64_t place : {at(0, 0), at(1, shape[1] / 2), at(shape[0] - 1, shape[1] - 1)}) {
      values[place] = -INFINITY;
      CHECK(!finite(values.data(), kF32, shape, strides));
      values[place] = 1;
    }
  }
}

TEST_CASE("unmapped memory between rows is not read") {
  constexpr std::int64_t kRow = 1 << 16;  // Bytes: whole pages on any machine.
  void* rows = mmap(nullptr, 3 * kRow, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mprotect(static_cast<char*>(rows) + kRow, kRow, PROT_NONE) == 0);
  CHECK(finite(rows, kF32, {2, kRow / 4}, {kRow / 2, 1}));
  munmap(rows, 3 * kRow);
}

}  // namespace opdiff::cudnn::test
