// cuBLASLt's FP8 product, with the types, sizes and alignments that its manual allows. It adds exactly.
#include <cublasLt.h>
#include <cuda_fp8.h>

#include <cstring>
#include <map>

#include "ops/kernels/core/dtype.hpp"
#include "tests/emulated_gpu/gpu.hpp"
#include "tests/emulated_gpu/machine.hpp"

struct cublasLtContext {};

namespace {

/// Column-major.
struct Layout : cublasLtMatrixLayoutOpaque_t {
  cudaDataType type;
  std::int64_t rows, columns, leading;

  double load(const void* data, std::int64_t offset) const {
    if (type == CUDA_R_8F_E4M3) return static_cast<float>(static_cast<const __nv_fp8_e4m3*>(data)[offset]);
    if (type == CUDA_R_8F_E5M2) return static_cast<float>(static_cast<const __nv_fp8_e5m2*>(data)[offset]);
    if (type == CUDA_R_16F) return static_cast<const opdiff::kernels::Half*>(data)[offset];
    return static_cast<const opdiff::kernels::BFloat16*>(data)[offset];
  }
  void store(void* data, std::int64_t offset, float value) const {
    const auto as = [&]<class T>(T* first) { first[offset] = T(value); };
    if (type == CUDA_R_32F) return as(static_cast<float*>(data));
    if (type == CUDA_R_16F) return as(static_cast<opdiff::kernels::Half*>(data));
    as(static_cast<opdiff::kernels::BFloat16*>(data));
  }
};

struct Operation : cublasLtMatmulDescOpaque_t {
  std::map<int, std::uint64_t> attributes;

  std::uint64_t get(int attribute) const { return attributes.contains(attribute) ? attributes.at(attribute) : 0; }
  const void* address(int attribute) const { return reinterpret_cast<const void*>(get(attribute)); }
  double scale(int pointer, std::int64_t line) const {
    // CUBLASLT_MATMUL_DESC_A_SCALE_MODE, which older headers lack.
    constexpr int kScaleMode = 31;
    return static_cast<const float*>(address(pointer))[get(kScaleMode) == 0 ? 0 : line];
  }
};

const Layout& layout_of(cublasLtMatrixLayout_t handle) { return *static_cast<Layout*>(handle); }

bool is_offered(const Operation& operation, const Layout& a, const Layout& b, const Layout& d) {
  const bool types = (a.type == CUDA_R_8F_E4M3 && b.type == CUDA_R_8F_E5M2) ||
                     ((a.type == CUDA_R_8F_E4M3 || a.type == CUDA_R_8F_E5M2) && b.type == CUDA_R_8F_E4M3);
  const bool is_tn = operation.get(CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T &&
                     operation.get(CUBLASLT_MATMUL_DESC_TRANSB) == CUBLAS_OP_N;
  const bool in_packs = (a.rows | a.columns | a.leading | b.leading) % 16 == 0;
  const bool bias_suits = d.type != CUDA_R_32F || operation.get(CUBLASLT_MATMUL_DESC_BIAS_POINTER) == 0;
  return emulated::setting("EMULATED_CAPABILITY", 90) >= 89 && types && is_tn && in_packs && bias_suits &&
         d.type != CUDA_R_64F && a.rows == b.rows && d.rows == a.columns && d.columns == b.columns;
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return *handle = new cublasLtContext, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return delete handle, CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  if (leading < static_cast<std::int64_t>(rows)) return CUBLAS_STATUS_INVALID_VALUE;
  *layout = new Layout{{}, type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading};
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return delete static_cast<Layout*>(layout), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t compute,
                                        cudaDataType_t scalars) {
  if (compute != CUBLAS_COMPUTE_32F || scalars != CUDA_R_32F) return CUBLAS_STATUS_INVALID_VALUE;
  return *operation = new Operation{}, CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return delete static_cast<Operation*>(operation), CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  std::memcpy(&(static_cast<Operation*>(operation)->attributes[attribute] = 0), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return *preference = new cublasLtMatmulPreferenceOpaque_t, CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return delete preference, CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*preference*/,
                                                    cublasLtMatmulPreferenceAttributes_t /*attribute*/,
                                                    const void* /*value*/, size_t /*bytes*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t /*preference*/, int /*wanted*/,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  *found = is_offered(*static_cast<Operation*>(operation), layout_of(a), layout_of(b), layout_of(d)) ? 1 : 0;
  results[0].workspaceSize = 256;
  return *found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t described, const void* alpha,
                              const void* a_data, cublasLtMatrixLayout_t a_layout, const void* b_data,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* /*c_data*/,
                              cublasLtMatrixLayout_t /*c_layout*/, void* d_data, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* /*algorithm*/, void* workspace, size_t workspace_bytes,
                              cudaStream_t /*stream*/) {
  const Operation operation = *static_cast<Operation*>(described);
  const Layout a = layout_of(a_layout), b = layout_of(b_layout), d = layout_of(d_layout);
  if (!is_offered(operation, a, b, d) || *static_cast<const float*>(beta) != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  for (const void* address : std::initializer_list<const void*>{a_data, b_data, d_data}) {
    if (reinterpret_cast<std::uintptr_t>(address) % 16 != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  emulated::enqueue([=, alpha = *static_cast<const float*>(alpha)] {
    std::memset(workspace, 0, workspace_bytes);
    const bool biased = operation.get(CUBLASLT_MATMUL_DESC_EPILOGUE) == CUBLASLT_EPILOGUE_BIAS;
    for (std::int64_t j = 0; j < d.columns; ++j) {
      for (std::int64_t i = 0; i < d.rows; ++i) {
        double sum = 0;
        for (std::int64_t k = 0; k < a.rows; ++k) {
          sum += a.load(a_data, i * a.leading + k) * b.load(b_data, j * b.leading + k);
        }
        sum *= alpha * operation.scale(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, i) *
               operation.scale(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, j);
        if (biased) sum += d.load(operation.address(CUBLASLT_MATMUL_DESC_BIAS_POINTER), i);
        d.store(d_data, j * d.leading + i, static_cast<float>(sum));
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
