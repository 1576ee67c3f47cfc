#include "ops/cuda/fp8_gemm.hpp"

#include <limits>

#include "ops/cuda/blas.hpp"

namespace opdiff::cuda {
namespace {

using kernels::Index;
using kernels::Quantized;
using kernels::ScaledProduct;
using kernels::Tensor;

constexpr Index kLtPack = 16;

bool is_aligned(const Tensor& tensor) { return reinterpret_cast<std::uintptr_t>(tensor.address) % kLtPack == 0; }
bool is_dense_vector(const Tensor& tensor) { return tensor.strides[0] == 1 && is_aligned(tensor); }

bool is_lt_factor(const Quantized& factor) {
  const Tensor& codes = factor.codes;
  const bool is_fp8 = plugin::same(codes.dtype, plugin::kE4M3) || plugin::same(codes.dtype, plugin::kE5M2);
  const bool fits = codes.count() > 0 && std::max(factor.rows(), codes.strides[0]) <= std::numeric_limits<int>::max();
  return is_fp8 && fits && plugin::same(factor.scale.dtype, plugin::kF32) && !factor.global && is_aligned(codes) &&
         codes.strides[1] == 1 && codes.strides[0] >= factor.depth() && codes.strides[0] % kLtPack == 0 &&
         factor.depth() % kLtPack == 0;
}

bool has_one_scale(const Quantized& factor) { return factor.scale.count() == 1 && is_aligned(factor.scale); }

bool has_row_scales(const Quantized& factor) {
  // cuBLASLt has had these since 12.9.
  return CUBLAS_VERSION >= 120900 && factor.scale.shape == kernels::Sizes{factor.rows(), 1} && factor.block[0] == 1 &&
         is_dense_vector(factor.scale);
}

/// cuBLASLt's documented rules for FP8. Its heuristics have the last word.
bool suits_lt(const ScaledProduct& product) {
  const auto& [input, weight, bias, output] = product;
  const bool both_e5m2 =
      plugin::same(input.codes.dtype, plugin::kE5M2) && plugin::same(weight.codes.dtype, plugin::kE5M2);
  // Beside an f32 result, the bias would have to be bf16.
  const bool bias_suits = !bias || (output.dtype.bits == 16 && is_dense_vector(*bias));
  return is_lt_factor(input) && is_lt_factor(weight) && !both_e5m2 && output.dtype.bits <= 32 && bias_suits &&
         weight.rows() % kLtPack == 0 &&
         ((has_one_scale(input) && has_one_scale(weight)) || (has_row_scales(input) && has_row_scales(weight)));
}

/// A row-major matrix, which to cuBLASLt is its transpose.
auto lt_layout(const Tensor& matrix) {
  cublasLtMatrixLayout_t layout = nullptr;
  check_blas(
      cublasLtMatrixLayoutCreate(&layout, data_type(matrix.dtype), matrix.size(1), matrix.size(0), matrix.strides[0]),
      "cublasLtMatrixLayoutCreate");
  return std::unique_ptr<cublasLtMatrixLayoutOpaque_t, DestroyLt<cublasLtMatrixLayoutDestroy>>(layout);
}

/// The output's transpose is the weight times the input's transpose, so the weight is cuBLASLt's A.
auto lt_operation(const ScaledProduct& product, bool fast) {
  cublasLtMatmulDesc_t made = nullptr;
  check_blas(cublasLtMatmulDescCreate(&made, CUBLAS_COMPUTE_32F, CUDA_R_32F), "cublasLtMatmulDescCreate");
  std::unique_ptr<cublasLtMatmulDescOpaque_t, DestroyLt<cublasLtMatmulDescDestroy>> operation(made);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    check_blas(cublasLtMatmulDescSetAttribute(made, attribute, &value, sizeof value), "cublasLtMatmulDescSetAttribute");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, product.weight.scale.address);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, product.input.scale.address);
  set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, static_cast<std::int8_t>(fast));
#if CUBLAS_VERSION >= 120900
  if (!has_one_scale(product.weight)) {
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  }
#endif
  if (product.bias) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias->address);
  }
  return operation;
}

auto lt_preference() {
  cublasLtMatmulPreference_t made = nullptr;
  check_blas(cublasLtMatmulPreferenceCreate(&made), "cublasLtMatmulPreferenceCreate");
  std::unique_ptr<cublasLtMatmulPreferenceOpaque_t, DestroyLt<cublasLtMatmulPreferenceDestroy>> preference(made);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    check_blas(cublasLtMatmulPreferenceSetAttribute(made, attribute, &value, sizeof value),
               "cublasLtMatmulPreferenceSetAttribute");
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{kBlasWorkspace});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, std::uint32_t{kLtPack});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, std::uint32_t{kLtPack});
  // The other schemes keep the parts of a split sum in the output's dtype.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  return preference;
}

}  // namespace

std::unique_ptr<Fp8Gemm> Fp8Gemm::for_gpu(int capability, bool strict) {
  constexpr int kAda = 89;
  constexpr int kBlackwellDataCenter = 100;
  // Only B200's generation has been measured to keep all of a sum's bits.
  const bool short_accumulator = capability / 10 != kBlackwellDataCenter / 10;
  if (capability < kAda || (strict && short_accumulator)) return nullptr;
  auto gemm = std::make_unique<Fp8Gemm>();
  cublasLtHandle_t handle = nullptr;
  const cublasStatus_t status = cublasLtCreate(&handle);
  if (status == CUBLAS_STATUS_NOT_INITIALIZED) return nullptr;  // No other op needs it.
  check_blas(status, "cublasLtCreate");
  gemm->handle_.reset(handle);
  gemm->short_accumulator_ = short_accumulator;
  return gemm;
}

bool Fp8Gemm::multiply(const kernels::Context& context, const ScaledProduct& product) const {
  if (!suits_lt(product)) return false;
  const bool fast = short_accumulator_ && context.allows(OPDIFF_ALLOW_FP8_ACCUMULATE);
  const auto operation = lt_operation(product, fast);
  const auto a = lt_layout(product.weight.codes);
  const auto b = lt_layout(product.input.codes);
  const auto d = lt_layout(product.output);
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), operation.get(), a.get(), b.get(), d.get(), d.get(), lt_preference().get(), 1, &best, &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_blas(status, "cublasLtMatmulAlgoGetHeuristic");
  if (found == 0) return false;

  if (short_accumulator_) context.declare(fast ? OPDIFF_ALLOW_FP8_ACCUMULATE : OPDIFF_ALLOW_FP8_ACCUMULATE_PROMOTED);
  void* workspace = context.scratch("cublasLt", static_cast<Index>(best.workspaceSize));
  if (context.planning()) return true;
  context.algorithm(fast ? "cuBLASLt, fast accumulation" : "cuBLASLt");
  const float alpha = 1;
  const float beta = 0;
  check_blas(cublasLtMatmul(handle_.get(), operation.get(), &alpha, product.weight.codes.address, a.get(),
                            product.input.codes.address, b.get(), &beta, product.output.address, d.get(),
                            product.output.address, d.get(), &best.algo, workspace, best.workspaceSize,
                            static_cast<cudaStream_t>(context.stream())),
             "cublasLtMatmul");
  return true;
}

}  // namespace opdiff::cuda
