#include "ops/cudnn/library.hpp"

#include <cuda_runtime_api.h>

#include "ops/cudnn/installation.hpp"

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

void read_from_gpu(void* stream, void* host, const void* device, std::size_t bytes) {
  cudaError_t status = cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, static_cast<cudaStream_t>(stream));
  if (status == cudaSuccess) status = cudaStreamSynchronize(static_cast<cudaStream_t>(stream));
  if (status != cudaSuccess) throw std::runtime_error(std::string("reading an input: ") + cudaGetErrorString(status));
}

void describe(opdiff_session& session, const cudaDeviceProp& device) {
  session.describe(&session, "device", device.name);
  session.describe(&session, "cudnn", version_text(cudnnGetVersion()).c_str());
  session.describe(&session, "cudart", cuda_version(cudaRuntimeGetVersion).c_str());
  session.describe(&session, "driver", cuda_version(cudaDriverGetVersion).c_str());
}

}  // namespace

Library::Library(opdiff_session& session)
    : reader_(read_from_gpu), every_engine_(session.option == std::string_view("all")) {
  plugin::require(every_engine_ || *session.option == '\0', "cudnn's only option is all, as in cudnn:all");
  session.features = kFeatures;
  cudaDeviceProp device{};
  needs(cudaGetDeviceProperties(&device, 0));
  check_sub_libraries();
  describe(session, device);
  check_card(device.name, 10 * device.major + device.minor, cudnnGetVersion());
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
  check_engines(*this);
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
