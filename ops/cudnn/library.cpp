#include "ops/cudnn/library.hpp"

#include <cuda_runtime_api.h>

namespace opdiff::cudnn {
namespace {

void needs(cudaError_t status) {
  if (status != cudaSuccess) throw plugin::Unsupported(std::string("no usable GPU: ") + cudaGetErrorString(status));
}

std::string cuda_version(cudaError_t (*get)(int*)) {
  int version = 0;
  needs(get(&version));
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

void describe(opdiff_session& session) {
  cudaDeviceProp device{};
  needs(cudaGetDeviceProperties(&device, 0));
  const std::size_t loaded = cudnnGetVersion();
  const std::string version =
      std::to_string(loaded / 10000) + "." + std::to_string(loaded / 100 % 100) + "." + std::to_string(loaded % 100);
  session.describe(&session, "device", device.name);
  session.describe(&session, "cudnn", version.c_str());
  session.describe(&session, "cudart", cuda_version(cudaRuntimeGetVersion).c_str());
  session.describe(&session, "driver", cuda_version(cudaDriverGetVersion).c_str());
}

}  // namespace

Library::Library(opdiff_session& session) : every_engine_(session.option == std::string_view("all")) {
  plugin::require(every_engine_ || *session.option == '\0', "cudnn's only option is all, as in cudnn:all");
  describe(session);
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle), "cudnnCreate");
  handle_.reset(handle);
  target_ = [handle](Descriptor& descriptor) {
    if (descriptor.type() == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
      descriptor.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle);
    } else if (descriptor.type() == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
      descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle);
    }
  };
}

void Library::enter(const common::Call& call) const {
  check(cudnnSetStream(handle(), static_cast<cudaStream_t>(call.stream())), "cudnnSetStream");
}

Descriptor Library::descriptor(cudnnBackendDescriptorType_t type) const {
  Descriptor descriptor(type);
  target_(descriptor);
  return descriptor;
}

}  // namespace opdiff::cudnn

const opdiff_backend* opdiff_entry() { return opdiff::common::Backend<opdiff::cudnn::Library>::table(kDLCUDA); }
