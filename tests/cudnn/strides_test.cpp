// The strides that cuDNN is told of. The expected ones are what PyTorch's fixSizeOneDimStride gives.
#include "ops/cudnn/tensors.hpp"
#include "tests/cudnn/expect.hpp"

namespace opdiff::cudnn::test {
namespace {

Sizes told(const Sizes& shape, const Sizes& strides) {
  return describable({.shape = shape, .strides = strides}).strides;
}

Case pointwise(const Input& input, const Input& weight) {
  return {.op = "conv",
          .inputs = {{"input", input}, {"weight", weight}},
          .numbers = {{"stride", {1}}, {"padding", {0}}, {"dilation", {1}}, {"groups", {1}}},
          .dtype = kF16};
}

Input channels_last(const Sizes& shape) { return {shape, common::channels_last(shape)}; }

}  // namespace

TEST_CASE("an axis of size 1 steps over the axes that vary faster") {
  CHECK(told({1, 3, 4, 5}, {7, 20, 5, 1}) == Sizes{60, 20, 5, 1});
  CHECK(told({1, 3, 4, 5}, {7, 1, 15, 3}) == Sizes{60, 1, 15, 3});
  CHECK(told({2, 3, 1, 5}, {15, 1, 0, 3}) == Sizes{15, 1, 15, 3});
  CHECK(told({2, 3, 5}, {15, 1, 3}) == Sizes{15, 1, 15, 3});
  CHECK(told({2, 1, 4, 5}, {20, 7, 1, 4}) == Sizes{20, 20, 1, 4});
}

TEST_CASE("a tensor whose elements fit both layouts keeps the one that it came in") {
  CHECK(told({8, 3, 1, 1}, {3, 1, 1, 1}) == Sizes{3, 1, 1, 1});
  CHECK(told({8, 3, 1, 1}, {3, 1, 3, 3}) == Sizes{3, 1, 3, 3});
  CHECK(told({2, 1, 4, 5}, {20, 20, 5, 1}) == Sizes{20, 20, 5, 1});
  CHECK(told({2, 1, 4, 5}, {20, 1, 5, 1}) == Sizes{20, 1, 5, 1});
  CHECK(told({8, 3, 1, 1, 1}, {3, 1, 3, 3, 3}) == Sizes{3, 1, 3, 3, 3});
}

// PyTorch packs these before it describes them.
TEST_CASE("beside gaps, an axis of size 1 overlaps no other") {
  CHECK(told({1, 3, 4, 5}, {1, 80, 20, 2}) == Sizes{240, 80, 20, 2});
  CHECK(told({2, 3, 1, 5}, {100, 1, 100, 8}) == Sizes{100, 1, 40, 8});
}

TEST_CASE("a 1x1 weight is described in the input's layout, whatever strides it came with") {
  const Sizes image{2, 256, 14, 14};
  const Sizes weight{64, 256, 1, 1};
  const auto engine = [](const Case& asked) { return accepted(asked).algorithms.at(0); };
  const std::string usual = engine(pointwise(channels_last(image), channels_last(weight)));
  CHECK(usual.ends_with("on tensor cores"));
  CHECK(engine(pointwise(channels_last(image), {weight})) == usual);
  CHECK(engine(pointwise({image}, channels_last(weight))) == engine(pointwise({image}, {weight})));
}

TEST_CASE("only a weight with gaps is copied") {
  const auto copies = [](const Sizes& strides) {
    const Answer answer = accepted(pointwise({{2, 4, 8, 8}}, {{6, 4, 3, 2}, strides}));
    return std::ranges::count(answer.algorithms, "cudnnTransformTensor of weight");
  };
  CHECK(copies({48, 12, 4, 2}) == 1);
  CHECK(copies({25, 6, 2, 1}) == 1);
  CHECK(copies({24, 6, 1, 3}) == 0);
  CHECK(copies({24, 1, 8, 4}) == 0);
}

}  // namespace opdiff::cudnn::test
