#include "harness/runner/environment.hpp"

#include <sys/utsname.h>

#include <fstream>

#include "harness/system/parallel.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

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
  for (const char* name : {"NVIDIA_TF32_OVERRIDE", "CUDA_VISIBLE_DEVICES", "CUBLAS_WORKSPACE_CONFIG", "OMP_NUM_THREADS",
                           "OPENBLAS_NUM_THREADS", "OPENBLAS_CORETYPE", "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA",
                           "ONEDNN_DEFAULT_FPMATH_MODE", "ATEN_CPU_CAPABILITY", "XLA_FLAGS", "OPDIFF_PYTHON"}) {
    if (const char* value = std::getenv(name)) environment.variables[name] = value;
  }
  return environment;
}

BackendInfo describe_backend(const Hello& hello) { return {hello.device, hello.libraries, hello.unavailable}; }

}  // namespace opdiff
