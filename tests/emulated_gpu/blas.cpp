// cuBLAS's strided batched product, with the types and leading dimensions that its manual allows.
#include <cblas.h>
#include <cublas_v2.h>

#include <vector>

#include "ops/kernels/core/dtype.hpp"
#include "tests/emulated_gpu/gpu.hpp"
#include "tests/emulated_gpu/machine.hpp"

struct cublasContext {};

namespace {

struct Matrix {
  void* data;
  cudaDataType type;
  bool transposed;
  std::int64_t rows, columns, leading, batch_stride;

  bool is_valid() const { return leading >= std::max<std::int64_t>(1, transposed ? columns : rows); }

  /// Calls `use(element, place)`, with the place that it has in a dense column-major matrix.
  void each(int entry, const auto& use) const {
    const auto each_as = [&]<class T>(T* first) {
      for (std::int64_t column = 0; column < columns; ++column) {
        for (std::int64_t row = 0; row < rows; ++row) {
          const std::int64_t offset = transposed ? row * leading + column : column * leading + row;
          use(first[entry * batch_stride + offset], column * rows + row);
        }
      }
    };
    if (type == CUDA_R_64F) return each_as(static_cast<double*>(data));
    if (type == CUDA_R_32F) return each_as(static_cast<float*>(data));
    if (type == CUDA_R_16F) return each_as(static_cast<opdiff::kernels::Half*>(data));
    each_as(static_cast<opdiff::kernels::BFloat16*>(data));
  }

  std::vector<double> read(int entry) const {
    std::vector<double> values(rows * columns);
    each(entry, [&](const auto& element, std::int64_t place) { values[place] = element; });
    return values;
  }
};

void multiply(double alpha, const Matrix& a, const Matrix& b, double beta, const Matrix& c, int entry) {
  std::vector<double> sums = beta == 0 ? std::vector<double>(c.rows * c.columns) : c.read(entry);
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, c.rows, c.columns, a.columns, alpha, a.read(entry).data(),
              a.rows, b.read(entry).data(), b.rows, beta, sums.data(), c.rows);
  c.each(entry, [&]<class T>(T& element, std::int64_t place) { element = T(sums[place]); });
}

bool is_offered(cudaDataType a, cudaDataType b, cudaDataType c, cublasComputeType_t compute) {
  if (a != b || (a == CUDA_R_16BF && emulated::setting("EMULATED_CAPABILITY", 90) < 80)) return false;
  if (compute == CUBLAS_COMPUTE_64F) return a == CUDA_R_64F && c == a;
  if (compute == CUBLAS_COMPUTE_32F_FAST_TF32) return a == CUDA_R_32F && c == a;
  return compute == CUBLAS_COMPUTE_32F && a != CUDA_R_64F && (c == a || c == CUDA_R_32F);
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) { return *handle = new cublasContext, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasDestroy(cublasHandle_t handle) { return delete handle, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasGetProperty(libraryPropertyType /*type*/, int* value) { return *value = 0, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream(cublasHandle_t /*handle*/, cudaStream_t /*stream*/) { return CUBLAS_STATUS_SUCCESS; }

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "not supported" : "an invalid value";
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t /*handle*/, void* workspace, size_t /*bytes*/) {
  return reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t /*handle*/, cublasOperation_t a_operation,
                                             cublasOperation_t b_operation, int64_t m, int64_t n, int64_t k,
                                             const void* alpha, const void* a_data, cudaDataType a_type, int64_t lda,
                                             long long a_stride, const void* b_data, cudaDataType b_type, int64_t ldb,
                                             long long b_stride, const void* beta, void* c_data, cudaDataType c_type,
                                             int64_t ldc, long long c_stride, int64_t batch,
                                             cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const Matrix a{const_cast<void*>(a_data), a_type, a_operation != CUBLAS_OP_N, m, k, lda, a_stride};
  const Matrix b{const_cast<void*>(b_data), b_type, b_operation != CUBLAS_OP_N, k, n, ldb, b_stride};
  const Matrix c{c_data, c_type, false, m, n, ldc, c_stride};
  if (!a.is_valid() || !b.is_valid() || !c.is_valid()) return CUBLAS_STATUS_INVALID_VALUE;
  if (!is_offered(a_type, b_type, c_type, compute)) return CUBLAS_STATUS_NOT_SUPPORTED;
  // A GPU computes the entries at once, so those that add to one C would race.
  if (batch > 1 && c_stride == 0) return CUBLAS_STATUS_INVALID_VALUE;
  const auto scalar = [&](const void* at) {
    return compute == CUBLAS_COMPUTE_64F ? *static_cast<const double*>(at) : *static_cast<const float*>(at);
  };
  emulated::enqueue([=, alpha = scalar(alpha), beta = scalar(beta)] {
    for (int entry = 0; entry < batch; ++entry) multiply(alpha, a, b, beta, c, entry);
  });
  return CUBLAS_STATUS_SUCCESS;
}
