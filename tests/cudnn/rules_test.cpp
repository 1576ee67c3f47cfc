#include <set>

#include "ops/cudnn/engines.hpp"
#include "tests/cudnn/expect.hpp"

namespace opdiff::cudnn::test {
namespace {

Case conv(const char* op, const Sizes& input, const Sizes& weight, const Sizes& output) {
  return {.op = op,
          .inputs = {{"input", {input}}, {"weight", {weight}}, {"grad_output", {output}}},
          .numbers = {{"stride", {1}}, {"padding", {1}}, {"dilation", {1}}, {"groups", {1}}, {"output_padding", {0}}}};
}

Case conv_3x3() { return conv("conv", {2, 64, 8, 8}, {64, 64, 3, 3}, {2, 64, 8, 8}); }

Case lrn(const Sizes& shape) {
  return {.op = "local_response_norm",
          .inputs = {{"input", {shape}}, {"grad_output", {shape}}},
          .numbers = {{"size", {5}}, {"alpha", {1e-4}}, {"beta", {0.75}}, {"k", {1}}}};
}

Case sampler(std::int64_t channels = 3) {
  return {
      .op = "grid_sample",
      .inputs = {{"input", {{2, channels, 5, 6}}}, {"grid", {{2, 3, 4, 2}}}, {"grad_output", {{2, channels, 3, 4}}}},
      .numbers = {{"align_corners", {1}}},
      .texts = {{"mode", "bilinear"}, {"padding_mode", "zeros"}}};
}

}  // namespace

TEST_CASE("numerical notes map to allowances") {
  const Notes tensor_core{CUDNN_NUMERICAL_NOTE_TENSOR_CORE};
  CHECK(allowances_for(tensor_core, CUDNN_DATA_FLOAT) == OPDIFF_ALLOW_TF32);
  CHECK(allowances_for(tensor_core, CUDNN_DATA_HALF) == 0);
  CHECK(allowances_for(tensor_core, CUDNN_DATA_DOUBLE) == 0);
  CHECK(allowances_for({CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS}, CUDNN_DATA_FLOAT) == OPDIFF_ALLOW_TF32);
  CHECK(allowances_for({CUDNN_NUMERICAL_NOTE_FFT}, CUDNN_DATA_FLOAT) == OPDIFF_ALLOW_TRANSFORM);
  CHECK(allowances_for({CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6}, CUDNN_DATA_HALF) == OPDIFF_ALLOW_TRANSFORM);
  CHECK(allowances_for({CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}, CUDNN_DATA_HALF) == 0);

  Notes reduced{CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION};
  CHECK(allowances_for(reduced, CUDNN_DATA_FLOAT) == 0);
  CHECK(allowances_for(reduced, CUDNN_DATA_BFLOAT16) == OPDIFF_ALLOW_HALF_INTERMEDIATES);
  reduced.push_back(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  CHECK(allowances_for(reduced, CUDNN_DATA_HALF) == (OPDIFF_ALLOW_HALF_INTERMEDIATES | OPDIFF_ALLOW_HALF_ACCUMULATE));
}

TEST_CASE("each direction of a convolution gets a strict engine") {
  const Case cases[] = {conv_3x3(),
                        with_input(conv_3x3(), "input", {{2, 64, 8, 8}, common::channels_last({2, 64, 8, 8})}),
                        with_input(conv_3x3(), "input", {{2, 64, 8, 8}, {16384, 256, 32, 2}}),
                        with(conv("conv", {2, 3, 9}, {4, 3, 3}, {2, 4, 5}), "stride", {2}),
                        with(conv("conv", {2, 4, 5, 6, 7}, {6, 2, 3, 3, 3}, {2, 6, 5, 6, 7}), "groups", {2}),
                        with(conv("conv_transpose", {2, 4, 5, 6}, {4, 3, 3, 3}, {2, 6, 5, 6}), "groups", {2}),
                        with(with(conv("conv_transpose", {1, 1, 16, 16}, {1, 1, 3, 3}, {1, 1, 32, 32}), "stride", {2}),
                             "output_padding", {1}),
                        conv("conv", {1 << 20, 64, 8, 8}, {64, 64, 3, 3}, {1 << 20, 64, 8, 8})};
  for (const Case& asked : cases) {
    for (const DLDataType dtype : {kF32, kF16, kBF16}) {
      INFO("case " << &asked - cases);
      const Answer answer = accepted(in(dtype, asked));
      CHECK(answer.algorithms.size() == 3);
      CHECK(answer.declared == 0);
    }
  }
  CHECK(accepted(in(kF64, conv_3x3())).declared == 0);
  accepted(in(kF16, with_input(conv_3x3(), "input", {{2, 64, 8, 8}, {}, 2})));
}

TEST_CASE("only the layer and RMS norms take mixed dtypes") {
  Case sum{
      .op = "add", .inputs = {{"input", {{4}}}, {"other", {.shape = {4}, .dtype = kF16}}}, .numbers = {{"alpha", {1}}}};
  refused(sum, OPDIFF_INVALID, "the case's dtype");
  sum.features = "mixed_dtypes";
  declined(sum, "one dtype");
}

TEST_CASE("a convolution takes TF32 where the case allows it") {
  Case asked = conv_3x3();
  asked.allowed = OPDIFF_ALLOW_TF32;
  CHECK(accepted(asked).declared == OPDIFF_ALLOW_TF32);
}

TEST_CASE("a 16-bit bias is added to a stored sum") {
  const Case biased = with_input(conv_3x3(), "bias", {{64}});
  CHECK(accepted(biased).declared == 0);
  CHECK(accepted(in(kF16, biased)).declared == OPDIFF_ALLOW_HALF_INTERMEDIATES);
  declined(in(kBF16, biased), "no bias gradient in bf16");
  accepted(with_input(conv("conv", {2, 3, 9}, {4, 3, 3}, {2, 4, 9}), "bias", {{4}, {3}}));
}

TEST_CASE("the option all offers each engine once, and each variant runs its own") {
  Case asked = conv_3x3();
  asked.every_engine = true;
  const std::vector<std::string> variants = accepted(asked).variants;
  CHECK(std::set(variants.begin(), variants.end()).size() == variants.size());
  std::set<std::string> results;
  std::set<std::uint32_t> declared;
  for (std::size_t index = 0; index < variants.size(); index += 4) {
    asked.variant = variants[index];
    const Answer answer = accepted(asked);
    CHECK(std::ranges::count(answer.algorithms, asked.variant,
                             [](const std::string& name) { return name.substr(0, name.find(' ')); }) == 1);
    results.insert(asked.variant.substr(0, asked.variant.find(':')));
    declared.insert(answer.declared);
  }
  CHECK(results == std::set<std::string>{"output", "grad_input", "grad_weight"});
  CHECK(declared.contains(0));
  CHECK(declared.contains(OPDIFF_ALLOW_TF32));
  asked.variant = "output:eng9999";
  declined(asked, "eng9999");
}

TEST_CASE("convolutions outside cuDNN's limits are declined, and wrong ones rejected") {
  declined(conv("conv", {0, 3, 9}, {4, 3, 3}, {0, 4, 9}), "empty");
  declined(with_input(conv_3x3(), "input", {{2, 64, 8, 8}, {0, 64, 8, 1}}), "broadcast");
  declined(conv("conv", {1LL << 31, 1, 1, 1}, {1, 1, 3, 3}, {1LL << 31, 1, 1, 1}), "no engine");
  refused(with(conv_3x3(), "groups", {3}), OPDIFF_INVALID, "groups");
  refused(with(conv_3x3(), "stride", {0}), OPDIFF_INVALID, "stride");
  refused(with(conv_3x3(), "dilation", {5}), OPDIFF_INVALID, "larger than the padded input");
}

TEST_CASE("whole strides of output_padding come off the padding, while there is any") {
  const auto padded = [](double output_padding, std::int64_t width) {
    return with(with(conv("conv_transpose", {1, 1, 4}, {1, 1, 3}, {1, 1, width}), "dilation", {3}), "output_padding",
                {output_padding});
  };
  CHECK(accepted(padded(1, 9)).algorithms.size() == 3);
  declined(padded(2, 10), "output_padding");
}

TEST_CASE("LRN is accepted within cuDNN's limits") {
  const Case usual = lrn({2, 7, 3, 4});
  for (const Case& asked : {usual, in(kF64, usual), in(kF16, usual), lrn({2, 7, 3}), lrn({2, 7, 3, 4, 5}),
                            with(usual, "size", {15}), with(usual, "k", {1e-5}), with(usual, "beta", {0.01})}) {
    accepted(asked);
  }
  accepted(lrn({65535, 7, 1, 1}));
  declined(lrn({65536, 7, 1, 1}), "65,535");
  declined(in(kBF16, usual), "bf16");
  declined(with(usual, "size", {4}), "even");
  declined(with(usual, "size", {17}), "at most 16");
  declined(with(usual, "k", {0}), "k >= 1e-5");
  declined(lrn({2, 1 << 10, 1 << 10, 1 << 10}), "2^31");
  declined(with_input(usual, "input", {{2, 7, 3, 4}, {1LL << 32, 12, 4, 1}}), "2^31");
  declined(with_input(lrn({2, 7, 3, 4, 5}), "input", {{2, 7, 3, 4, 5}, common::channels_last({2, 7, 3, 4, 5})}),
           "contiguous");
  refused(with(usual, "size", {0}), OPDIFF_INVALID, "size");
}

TEST_CASE("the spatial transformer is accepted within cuDNN's limits") {
  CHECK(accepted(sampler(1024)).declared == 0);
  declined(sampler(1025), "1024 channels");
  declined(in(kBF16, sampler()), "bf16");
  declined(with(sampler(), "align_corners", {0}), "corners");
  CHECK(accepted(with_input(sampler(), "grid", {{2, 3, 4, 2}, {24, 8, 1, 4}})).algorithms ==
        std::vector<std::string>{"cudnnTransformTensor of grid", "cudnnSpatialTfSampler"});
  refused(with_input(sampler(), "grid", {{3, 3, 4, 2}}), OPDIFF_INVALID, "batch");

  const Case grid{.op = "affine_grid",
                  .inputs = {{"theta", {{2, 2, 3}}}, {"grad_output", {{2, 4, 5, 2}}}},
                  .numbers = {{"size", {2, 3, 4, 5}}, {"align_corners", {1}}}};
  accepted(grid);
  declined(with(grid, "size", {2, 3, 1, 5}), "size 1");

  const Case both{.op = "spatial_transformer",
                  .inputs = {{"input", {{2, 1025, 1, 6}}}, {"theta", {{2, 6}}}},
                  .numbers = {{"output_size", {2, 6}}}};
  CHECK(accepted(both).declared == 0);
  CHECK(accepted(in(kF16, both)).declared == OPDIFF_ALLOW_HALF_INTERMEDIATES);
  declined({.op = "im2col"}, "does not offer");
}

TEST_CASE("each op of the spatial transformer stops at a batch of 65,535") {
  for (const char* op : {"affine_grid", "grid_sample", "spatial_transformer"}) {
    const auto batch_of = [&](std::int64_t batch) {
      Case asked = with(with(sampler(), "size", {static_cast<double>(batch), 1, 2, 2}), "output_size", {2});
      asked.op = op;
      asked.inputs = {{"input", {{batch, 1, 2, 2}}}, {"grid", {{batch, 2, 2, 2}}}, {"theta", {{batch, 2, 3}}}};
      return asked;
    };
    accepted(batch_of(65535));
    declined(batch_of(65536), "65,535");
  }
}

}  // namespace opdiff::cudnn::test
