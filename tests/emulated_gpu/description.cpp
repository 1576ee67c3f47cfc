// What the device says of itself.
#include <dlfcn.h>

#include <cstring>
#include <string_view>

#include "tests/emulated_gpu/gpu.hpp"
#include "tests/emulated_gpu/machine.hpp"

namespace {

int capability() { return static_cast<int>(emulated::setting("EMULATED_CAPABILITY", 90)); }

}  // namespace

cudaError_t cudaDriverGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = emulated::visible_gpus();
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
cudaError_t cudaSetDevice(int device) { return device == 0 ? emulated::make_context() : cudaErrorInvalidDevice; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* kernel) {
  if (const cudaError_t status = emulated::make_context()) return status;
  Dl_info library{};
  const bool is_backends = dladdr(kernel, &library) != 0 && std::string_view(library.dli_fname).ends_with("/cuda.so");
  const long oldest = is_backends ? emulated::setting("EMULATED_BUILT_FOR", 75) : 75;
  return capability() >= oldest ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount:
      return *value = 1, cudaSuccess;
    case cudaDevAttrComputeCapabilityMajor:
      return *value = capability() / 10, cudaSuccess;
    case cudaDevAttrComputeCapabilityMinor:
      return *value = capability() % 10, cudaSuccess;
    case cudaDevAttrL2CacheSize:  // Small, since what `bench` clears and copies is a multiple of it.
      return *value = 64 << 10, cudaSuccess;
    default:
      return cudaErrorInvalidValue;
  }
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  constexpr char kName[] = "no GPU: emulated on the host";
  std::memcpy(properties->name, kName, sizeof kName);
  properties->major = capability() / 10;
  properties->minor = capability() % 10;
  return emulated::visible_gpus() > 0 ? cudaSuccess : cudaErrorNoDevice;
}

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorDevicesUnavailable ? "the device is busy or unavailable" : cudaGetErrorName(status);
}

const char* cudaGetErrorName(cudaError_t status) {
  switch (status) {
    case cudaErrorIllegalAddress:
      return "cudaErrorIllegalAddress";
    case cudaErrorMisalignedAddress:
      return "cudaErrorMisalignedAddress";
    case cudaErrorLaunchFailure:
      return "cudaErrorLaunchFailure";
    case cudaErrorInvalidConfiguration:
      return "cudaErrorInvalidConfiguration";
    case cudaErrorNoDevice:
      return "cudaErrorNoDevice";
    case cudaErrorDevicesUnavailable:
      return "cudaErrorDevicesUnavailable";
    case cudaErrorNoKernelImageForDevice:
      return "cudaErrorNoKernelImageForDevice";
    default:
      return "another CUDA error";
  }
}
