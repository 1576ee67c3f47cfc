#include "harness/runner/environment.hpp"

#include <sys/utsname.h>

#include <fstream>

#include "harness/system/parallel.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

// Those that choose the code which is loaded, or how it computes. A list, since others may hold secrets.
constexpr std::array kVariables{
    // Where code comes from.
    "LD_LIBRARY_PATH", "LD_PRELOAD", "OPDIFF_PYTHON", "PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV",
    // NVIDIA's libraries.
    "CUBLAS_WORKSPACE_CONFIG", "CUDA_FORCE_PTX_JIT", "CUDA_LAUNCH_BLOCKING", "CUDA_VISIBLE_DEVICES",
    "NVIDIA_TF32_OVERRIDE",
    // The host's.
    "DNNL_DEFAULT_FPMATH_MODE", "DNNL_MAX_CPU_ISA", "MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS", "MKL_NUM_THREADS",
    "NPY_DISABLE_CPU_FEATURES", "OMP_NUM_THREADS", "ONEDNN_DEFAULT_FPMATH_MODE", "ONEDNN_MAX_CPU_ISA",
    "OPENBLAS_CORETYPE", "OPENBLAS_NUM_THREADS",
    // Python and the frameworks.
    "ATEN_CPU_CAPABILITY", "CUPY_TF32", "JAX_DEFAULT_MATMUL_PRECISION", "JAX_DISABLE_JIT", "JAX_PLATFORMS",
    "PYTHONOPTIMIZE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "TRITON_F32_DEFAULT", "TRITON_INTERPRET", "XLA_FLAGS",
    // Checkers.
    "ASAN_OPTIONS", "GLIBC_TUNABLES", "LSAN_OPTIONS", "MALLOC_CHECK_", "MALLOC_PERTURB_", "TSAN_OPTIONS",
    "UBSAN_OPTIONS"};

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  utsname system{};
  uname(&system);
  return system.machine;
}

}  // namespace

std::string_view opdiff_version() { return OPDIFF_VERSION; }

Environment describe_environment() {
  Environment environment{OPDIFF_VERSION, processor_name() + ", " + counted(core_count(), "core")};
  for (const char* name : kVariables) {
    if (const char* value = std::getenv(name)) environment.variables[name] = value;
  }
  return environment;
}

BackendInfo describe_backend(const Hello& hello) { return {hello.device, hello.libraries, hello.unavailable}; }

}  // namespace opdiff
