// A backend in CUDA: the product of two f32 matrices, in any layout.
#include <opdiff/plugin.hpp>

using namespace opdiff::plugin;

namespace {

struct Matrix {
  explicit Matrix(const DLTensor& tensor)
      : data(static_cast<float*>(tensor.data)), down(tensor.strides[0]), across(tensor.strides[1]) {}
  __device__ float& at(int64_t row, int64_t column) const { return data[row * down + column * across]; }

  float* data;
  int64_t down, across;
};

__global__ void multiply(Matrix a, Matrix b, Matrix output, int64_t rows, int64_t columns, int64_t depth) {
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < rows * columns; i += threads) {
    const int64_t row = i / columns, column = i % columns;
    float sum = 0;
    for (int64_t k = 0; k < depth; ++k) sum += a.at(row, k) * b.at(k, column);
    output.at(row, column) = sum;
  }
}

struct Matmul {
  explicit Matmul(opdiff_session& session) { session.ops = "matmul"; }

  void run(const Call& call) {
    const DLTensor& a = call.input("input");
    const DLTensor& b = call.input("other");
    supported_if(same(call.dtype(), kF32) && a.ndim == 2 && b.ndim == 2, "only f32 matrices");
    require(a.shape[1] == b.shape[0], "the inner sizes differ");
    const DLTensor& output = call.output("output", {a.shape[0], b.shape[1]});
    multiply<<<1024, 256, 0, static_cast<cudaStream_t>(call.stream())>>>(Matrix(a), Matrix(b), Matrix(output),
                                                                         a.shape[0], b.shape[1], a.shape[1]);
    // opdiff waits for the kernel and reports its faults, but a failed launch shows only here.
    if (const cudaError_t error = cudaGetLastError()) throw std::runtime_error(cudaGetErrorString(error));
  }
};

}  // namespace

const opdiff_backend* opdiff_entry() { return table_for<Matmul>(kDLCUDA); }
