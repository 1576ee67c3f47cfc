// The Device for a GPU. A worker loads this library only for a backend that asks for CUDA.
#include "harness/device/cuda/job_queue.cuh"

namespace opdiff {
namespace {

// Looked up at run time: a library linked against the driver would not load on a machine that has none.
template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, nullptr), name);
#else
  check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault), name);
#endif
  if (address == nullptr) throw DeviceFault(std::string("the driver has no ") + name);
  return reinterpret_cast<Function*>(address);
}

struct Driver {
#define OPDIFF_DRIVER_FUNCTION(name) decltype(::name)* name = driver_function<decltype(::name)>(#name)
  OPDIFF_DRIVER_FUNCTION(cuMemGetAllocationGranularity);
  OPDIFF_DRIVER_FUNCTION(cuMemAddressReserve);
  OPDIFF_DRIVER_FUNCTION(cuMemAddressFree);
  OPDIFF_DRIVER_FUNCTION(cuMemCreate);
  OPDIFF_DRIVER_FUNCTION(cuMemRelease);
  OPDIFF_DRIVER_FUNCTION(cuMemMap);
  OPDIFF_DRIVER_FUNCTION(cuMemUnmap);
  OPDIFF_DRIVER_FUNCTION(cuMemSetAccess);
#undef OPDIFF_DRIVER_FUNCTION
};

int attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, 0), "cudaDeviceGetAttribute");
  return value;
}

// This library always has PTX for the oldest GPU that its toolkit supports.
void require_code() {
  const std::string gpu = "this GPU, of compute capability " +
                          std::to_string(attribute(cudaDevAttrComputeCapabilityMajor)) + "." +
                          std::to_string(attribute(cudaDevAttrComputeCapabilityMinor));
  const std::string toolkit =
      "CUDA " + std::to_string(CUDART_VERSION / 1000) + "." + std::to_string(CUDART_VERSION % 1000 / 10);
  const auto kernel = kernel_for({Job::Kind::paint, DType::f32}).function;
  cudaFuncAttributes attributes;
  const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
    throw DeviceFault(gpu + ", is too old for " + toolkit + ", which opdiff was built with");
  }
  check(status, ("the driver cannot load code from " + toolkit + " on " + gpu).c_str());
}

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  return {event, cudaEventDestroy};
}

class CudaDevice : public Device {
 public:
  CudaDevice() {
    properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties_.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties_.location.id = 0;
    check(driver_.cuMemGetAllocationGranularity(&page_size_, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
          "cuMemGetAllocationGranularity");
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream), "cudaStreamCreate");
    stream_.reset(stream);
  }

  std::int64_t page_size() const override { return static_cast<std::int64_t>(page_size_); }

  char* reserve(std::int64_t bytes) override {
    CUdeviceptr start = 0;
    const bool reserved = driver_.cuMemAddressReserve(&start, bytes, page_size_, 0, 0) == CUDA_SUCCESS;
    return reserved ? reinterpret_cast<char*>(start) : nullptr;
  }
  void unreserve(char* start, std::int64_t bytes) noexcept override { driver_.cuMemAddressFree(address(start), bytes); }

  bool map(char* start, std::int64_t bytes) override {
    CUmemGenericAllocationHandle memory = 0;
    const CUresult created = driver_.cuMemCreate(&memory, bytes, &properties_, 0);
    if (created == CUDA_ERROR_OUT_OF_MEMORY) return false;
    check(created, "cuMemCreate");
    const CUresult mapped = driver_.cuMemMap(address(start), bytes, 0, memory, 0);
    check(driver_.cuMemRelease(memory), "cuMemRelease");  // The mapping keeps the memory alive.
    check(mapped, "cuMemMap");
    const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const CUresult granted = driver_.cuMemSetAccess(address(start), bytes, &access, 1);
    if (granted != CUDA_SUCCESS) unmap(start, bytes);
    if (granted == CUDA_ERROR_OUT_OF_MEMORY) return false;
    check(granted, "cuMemSetAccess");
    return true;
  }
  void unmap(char* start, std::int64_t bytes) noexcept override {
    if (jobs_.busy()) cudaDeviceSynchronize();  // A fault is sticky, so the next wait reports it.
    driver_.cuMemUnmap(address(start), bytes);
  }

  double available_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return static_cast<double>(free);
  }

  void start(const Job& job, Findings* findings) override { jobs_.start(job, findings); }
  void synchronize() override { jobs_.finish(); }
  void* stream() override { return stream_.get(); }

  std::int64_t uncached_bytes() override {
    return std::min<std::int64_t>(32 * std::int64_t{attribute(cudaDevAttrL2CacheSize)}, 512 << 20);
  }

  double time(const std::function<void()>& work) override {
    // Clearing this much empties the L2 cache, and keeps the GPU busy while the host starts the work.
    const std::size_t bytes = uncached_bytes() / 2;
    if (!cleared_) cleared_ = on_device<char>(bytes);
    const Event start = make_event();
    const Event stop = make_event();
    check(cudaMemsetAsync(cleared_.get(), 0, bytes, stream_.get()), "clearing the cache");
    check(cudaEventRecord(start.get(), stream_.get()), "cudaEventRecord");
    work();
    check(cudaEventRecord(stop.get(), stream_.get()), "cudaEventRecord");
    check(cudaEventSynchronize(stop.get()), "cudaEventSynchronize");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "cudaEventElapsedTime");
    return milliseconds / 1e3;
  }

  void copy(char* to, const char* from, std::int64_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_.get()), "a copy on the device");
  }

 private:
  static CUdeviceptr address(char* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

  Driver driver_;
  CUmemAllocationProp properties_{};
  std::size_t page_size_ = 0;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
  JobQueue jobs_{attribute(cudaDevAttrMultiProcessorCount)};
  Allocation<char> cleared_{nullptr, cudaFree};
};

}  // namespace
}  // namespace opdiff

extern "C" __attribute__((visibility("default"))) opdiff::Device* opdiff_open_cuda_device() {
  opdiff::check(cudaSetDevice(0), "no usable GPU");  // This also makes the primary context, which backends share.
  opdiff::require_code();
  return new opdiff::CudaDevice();
}
