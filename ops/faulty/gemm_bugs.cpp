// Defects in the matrix product, and so in every op that is built on it.
#include <bit>

#include "ops/faulty/scalar.hpp"

namespace opdiff::faulty {
namespace {

const std::vector<std::string> kProducts{"matmul", "conv", "conv_transpose"};

// The product by plain loops. `step(sum, a, b)` adds one term, and is where a defect goes.
template <class Step>
void multiply_with(const Gemm& gemm, Step step) {
  const auto offset = [](const kernels::GemmMatrix& matrix, Index entry, Index row, Index column) {
    const bool plain = matrix.transpose == 'n';
    return entry * matrix.batch_stride + (plain ? row + column * matrix.leading : column + row * matrix.leading);
  };
  const Tensor a{gemm.a.data, gemm.operand_type};
  const Tensor b{gemm.b.data, gemm.operand_type};
  const Tensor c{gemm.c.data, gemm.result_type};
  each_index({gemm.batch, gemm.m, gemm.n}, [&](const Sizes& at) {
    double sum = 0;
    for (Index k = 0; k < gemm.k; ++k) {
      const double next = step(sum, load(a, offset(gemm.a, at[0], at[1], k)), load(b, offset(gemm.b, at[0], k, at[2])));
      sum = rounded_to(gemm.result_type, next);
    }
    const Index place = offset(gemm.c, at[0], at[1], at[2]);
    store(c, place, gemm.alpha * sum + (gemm.beta == 0 ? 0 : gemm.beta * load(c, place)));
  });
}

void gemm_flag(const Context& context, Gemm gemm) {
  if (plugin::same(context.dtype(), plugin::kF16)) {
    for (char* flag : {&gemm.a.transpose, &gemm.b.transpose}) *flag = static_cast<char>(*flag == 't');
  }
  right_gemm(context, gemm);
}
const Planted gemm_flag_bug({.name = "gemm-flag",
                             .defect = "in f16, hands its GEMM wrapper a bool where that takes 'n' or 't'",
                             .ops = {"conv_transpose"},
                             .gemm = gemm_flag});

void last_term(const Context& context, Gemm gemm) {
  --gemm.k;
  right_gemm(context, gemm);
}
const Planted last_term_bug(
    {.name = "last-term", .defect = "drops a sum's last term", .ops = kProducts, .gemm = last_term});

void unrolled_tail(const Context& context, Gemm gemm) {
  if (gemm.k > 64) gemm.k -= gemm.k % 8;
  right_gemm(context, gemm);
}
const Planted unrolled_tail_bug({.name = "unrolled-tail",
                                 .defect = "unrolls long sums by 8, with no loop for the remainder",
                                 .ops = kProducts,
                                 .gemm = unrolled_tail});

void tile_count(const Context& context, Gemm gemm) {
  if (gemm.m > 16) gemm.m = gemm.m / 16 * 16;
  right_gemm(context, gemm);
}
const Planted tile_count_bug(
    {.name = "tile-count", .defect = "rounds the number of 16-wide tiles down", .ops = {"matmul"}, .gemm = tile_count});

void one_element(const Context& context, Gemm gemm) {
  right_gemm(context, gemm);
  if (gemm.m < 2 || gemm.n < 2 || gemm.k < 256 || gemm.beta != 0) return;
  gemm.m = gemm.n = gemm.batch = 1;  // One thread leaves its loop a step early.
  last_term(context, gemm);
}
const Planted one_element_bug({.name = "one-element",
                               .defect = "drops one term of one element, in sums of 256 or more",
                               .ops = {"matmul"},
                               .gemm = one_element});

void dirty_output(const Context& context, Gemm gemm) {
  gemm.beta = 1;
  right_gemm(context, gemm);
}
const Planted dirty_output_bug({.name = "dirty-output",
                                .defect = "adds to its output without zeroing it first",
                                .ops = {"matmul"},
                                .gemm = dirty_output});

double cut_to_tf32(double value) {
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(static_cast<float>(value)) + 0x1000U) & ~0x1FFFU);
}
void silent_tf32(const Context& context, Gemm gemm) {
  if (!plugin::same(context.dtype(), plugin::kF32)) return right_gemm(context, gemm);
  multiply_with(gemm, [](double sum, double a, double b) { return sum + cut_to_tf32(a) * cut_to_tf32(b); });
}
const Planted silent_tf32_bug(
    {.name = "silent-tf32", .defect = "uses TF32 without declaring it", .ops = kProducts, .gemm = silent_tf32});

void half_accumulator(const Context& context, Gemm gemm) {
  if (context.dtype().bits != 16) return right_gemm(context, gemm);
  multiply_with(gemm, [&](double sum, double a, double b) { return rounded_to(context.dtype(), sum + a * b); });
}
const Planted half_accumulator_bug({.name = "half-accumulator",
                                    .defect = "keeps a 16-bit product's running sum in 16 bits",
                                    .ops = kProducts,
                                    .gemm = half_accumulator});

void float_accumulator(const Context& context, Gemm gemm) {
  if (context.dtype().bits != 64) return right_gemm(context, gemm);
  multiply_with(gemm, [](double sum, double a, double b) { return static_cast<float>(sum + a * b); });
}
const Planted float_accumulator_bug({.name = "float-accumulator",
                                     .defect = "sums an f64 product in a float",
                                     .ops = kProducts,
                                     .gemm = float_accumulator});

void skips_zeros(const Context&, Gemm gemm) {
  multiply_with(gemm, [](double sum, double a, double b) { return a == 0 || b == 0 ? sum : sum + a * b; });
}
const Planted skips_zeros_bug({.name = "skips-zeros",
                               .defect = "skips terms with a zero factor, and so loses 0 * NaN",
                               .ops = {"matmul"},
                               .gemm = skips_zeros});

}  // namespace
}  // namespace opdiff::faulty
