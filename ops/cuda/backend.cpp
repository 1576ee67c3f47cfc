// The cuda backend: the kernels of ops/kernels, cuBLAS and cuBLASLt.
#include "ops/kernels/core/backend.hpp"

#include "ops/cuda/blas.hpp"
#include "ops/cuda/device.hpp"
#include "ops/cuda/fp8_gemm.hpp"

namespace opdiff::cuda {
namespace {

using kernels::Gemm;
using kernels::GemmMatrix;

void require_gpu() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  plugin::supported_if(driver != 0, "no NVIDIA driver is installed");
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status != cudaSuccess) throw plugin::Unsupported(std::string("no usable GPU: ") + cudaGetErrorString(status));
  plugin::supported_if(devices > 0, "there is no GPU");
}

std::string cuda_version(cudaError_t (*get)(int*)) {
  int version = 0;
  check(get(&version), "asking for CUDA's version");
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

std::string cublas_version() {
  std::string version;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int number = 0;
    check_blas(cublasGetProperty(part, &number), "cublasGetProperty");
    version += (version.empty() ? "" : ".") + std::to_string(number);
  }
  return version;
}

cublasOperation_t operation(const GemmMatrix& matrix) { return matrix.transpose == 'n' ? CUBLAS_OP_N : CUBLAS_OP_T; }

struct DestroyBlas {
  void operator()(cublasHandle_t handle) const { cublasDestroy(handle); }
};

class Backend : public kernels::Backend {
 public:
  /// 256 MiB of f32, so that a tile's kernels outlast their launches by far.
  static constexpr kernels::Index kStaging = kernels::Index{1} << 26;

  explicit Backend(opdiff_session& session) : kernels::Backend(session, limits_for(session.option)) {
    require_gpu();
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, 0), "cudaGetDeviceProperties");
    for (const auto load : kernels::executor::unit_loaders()) {
      const cudaError_t status = load();
      if (status == cudaSuccess) continue;
      throw plugin::Unsupported("this build's kernels do not load on " + std::string(device.name) + " (sm_" +
                                std::to_string(10 * device.major + device.minor) + "): " + cudaGetErrorString(status));
    }
    session.describe(&session, "device", device.name);
    session.describe(&session, "cuda", cuda_version(cudaRuntimeGetVersion).c_str());
    session.describe(&session, "cuda driver", cuda_version(cudaDriverGetVersion).c_str());
    session.describe(&session, "cublas", cublas_version().c_str());

    cublasHandle_t handle = nullptr;
    check_blas(cublasCreate(&handle), "cublasCreate");
    blas_.reset(handle);
    check_blas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "cublasSetMathMode");
    fp8_ = Fp8Gemm::for_gpu(10 * device.major + device.minor, session.strict != 0);
    session.describe(&session, "cublasLt", fp8_ ? cublas_version().c_str() : "not used");
    if (fp8_) replace({"scaled_mm", scaled_mm, nullptr});
  }

  void gemm(const kernels::Context& context, const Gemm& product) const override {
    const bool tf32 = plugin::same(context.Call::dtype(), plugin::kF32) && context.allows(OPDIFF_ALLOW_TF32);
    if (tf32) context.declare(OPDIFF_ALLOW_TF32);
    // Lending a buffer means poisoning it, which would dwarf a small product. cuBLAS has a pool of its own for those.
    const bool large = product.m * product.n * product.k * product.batch > kBlasWorkspace;
    void* workspace = large ? context.scratch("cublas", kBlasWorkspace) : nullptr;
    if (context.planning()) return;

    validate(product);
    // Setting the stream also takes back the last workspace, which is no longer ours.
    check_blas(cublasSetStream(blas_.get(), static_cast<cudaStream_t>(context.stream())), "cublasSetStream");
    if (large) check_blas(cublasSetWorkspace(blas_.get(), workspace, kBlasWorkspace), "cublasSetWorkspace");
    if (product.operand_type.bits == 64) return multiply<double>(product, CUBLAS_COMPUTE_64F);
    multiply<float>(product, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
  }

 private:
  static void scaled_mm(const kernels::Context& context) {
    const kernels::ScaledProduct product(context);
    if (static_cast<const Backend&>(context.backend()).fp8_->multiply(context, product)) return;
    product.compute(context, {0, product.input.rows()});
  }

  /// `cuda:small-tiles` runs even small cases as it would huge ones: in many tiles and launches, with 64-bit offsets.
  static kernels::Limits limits_for(std::string_view option) {
    const bool small_tiles = option == "small-tiles";
    return {small_tiles ? 61 : kStaging, true, small_tiles};
  }

  /// cuBLAS reads alpha and beta as the type that it computes in.
  template <class Scalar>
  void multiply(const Gemm& gemm, cublasComputeType_t compute) const {
    const auto alpha = static_cast<Scalar>(gemm.alpha);
    const auto beta = static_cast<Scalar>(gemm.beta);
    const cudaDataType operands = data_type(gemm.operand_type);
    check_blas(cublasGemmStridedBatchedEx_64(blas_.get(), operation(gemm.a), operation(gemm.b), gemm.m, gemm.n, gemm.k,
                                             &alpha, gemm.a.data, operands, gemm.a.leading, gemm.a.batch_stride,
                                             gemm.b.data, operands, gemm.b.leading, gemm.b.batch_stride, &beta,
                                             gemm.c.data, data_type(gemm.result_type), gemm.c.leading,
                                             gemm.c.batch_stride, gemm.batch, compute, CUBLAS_GEMM_DEFAULT),
               "cublasGemmStridedBatchedEx_64");
  }

  std::unique_ptr<cublasContext, DestroyBlas> blas_;
  std::unique_ptr<Fp8Gemm> fp8_;
};

}  // namespace
}  // namespace opdiff::cuda

const opdiff_backend* opdiff_entry() { return opdiff::plugin::table_for<opdiff::cuda::Backend>(kDLCUDA); }
