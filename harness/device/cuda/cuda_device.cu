// The Device for a GPU. A worker loads this library only for a backend that asks for CUDA.
#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>

#include "harness/device/device.hpp"

namespace opdiff {
namespace {

constexpr int kBlockSize = 256;

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  throw DeviceFault(std::string(what) + ": " + cudaGetErrorName(status) + " (" + cudaGetErrorString(status) + ")");
}

void check(CUresult status, const char* what) {
  if (status != CUDA_SUCCESS) throw DeviceFault(std::string(what) + ": driver error " + std::to_string(status));
}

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

__global__ void run_job(const Job job, Findings* total) {
  Findings found;
  const std::int64_t threads = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t step = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; step < job.count; step += threads) {
    run_part(job, step, step + 1, found);
  }
  using Unsigned = unsigned long long;
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) {
    found.checksum += __shfl_down_sync(0xFFFFFFFFU, static_cast<Unsigned>(found.checksum), lanes);
  }
  if (threadIdx.x % warpSize == 0 && found.checksum != 0) {
    atomicAdd(reinterpret_cast<Unsigned*>(&total->checksum), static_cast<Unsigned>(found.checksum));
  }
  if (found.count == 0) return;
  atomicAdd(reinterpret_cast<Unsigned*>(&total->count), static_cast<Unsigned>(found.count));
  atomicMin(reinterpret_cast<long long*>(&total->lowest), static_cast<long long>(found.lowest));
  atomicMax(reinterpret_cast<long long*>(&total->highest), static_cast<long long>(found.highest));
}

// Device memory of the harness's own, which grows as it is needed.
class Staging {
 public:
  void* room_for(std::size_t bytes) {
    if (bytes > size_) {
      memory_.reset();
      size_ = 0;
      void* memory = nullptr;
      check(cudaMalloc(&memory, bytes), "cudaMalloc");
      memory_.reset(memory);
      size_ = bytes;
    }
    return memory_.get();
  }

  void* upload(const void* host, std::size_t bytes, cudaStream_t stream) {
    void* memory = room_for(bytes);
    check(cudaMemcpyAsync(memory, host, bytes, cudaMemcpyHostToDevice, stream), "a copy to the device");
    return memory;
  }

 private:
  std::unique_ptr<void, decltype(&cudaFree)> memory_{nullptr, cudaFree};
  std::size_t size_ = 0;
};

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
    check(cudaDeviceGetAttribute(&processors_, cudaDevAttrMultiProcessorCount, 0), "cudaDeviceGetAttribute");
    cudaFuncAttributes attributes;
    check(cudaFuncGetAttributes(&attributes, run_job), "this build has no code for the GPU");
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
  void unmap(char* start, std::int64_t bytes) noexcept override { driver_.cuMemUnmap(address(start), bytes); }

  double available_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return static_cast<double>(free);
  }

  Findings execute(const Job& job) override {
    Findings findings;
    if (job.count == 0) return findings;
    cudaStream_t stream = stream_.get();
    const bool reads = job.kind == Job::Kind::read;
    const std::size_t dense_bytes = job.count * byte_width(job.dtype);
    Job staged = job;
    if (job.dense != nullptr) {
      staged.dense = reads ? dense_.room_for(dense_bytes) : dense_.upload(job.dense, dense_bytes, stream);
    }
    if (job.steps != nullptr) {
      staged.steps = static_cast<std::int64_t*>(steps_.upload(job.steps, job.count * sizeof(std::int64_t), stream));
    }
    void* total = findings_.upload(&findings, sizeof findings, stream);
    const auto blocks = std::min<std::int64_t>((job.count + kBlockSize - 1) / kBlockSize, 16 * processors_);
    void* arguments[] = {&staged, &total};
    check(cudaLaunchKernel(run_job, static_cast<unsigned>(blocks), kBlockSize, arguments, 0, stream), "a launch");
    check(reads ? cudaMemcpyAsync(job.dense, staged.dense, dense_bytes, cudaMemcpyDeviceToHost, stream)
                : cudaMemcpyAsync(&findings, total, sizeof findings, cudaMemcpyDeviceToHost, stream),
          "a copy from the device");
    check(cudaStreamSynchronize(stream), "a pass over device memory");
    return findings;
  }

  void synchronize() override { check(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); }
  void* stream() override { return stream_.get(); }

  double time(const std::function<void()>& work) override {
    // Clearing this much empties the L2 cache, and keeps the GPU busy while the host starts the work.
    constexpr std::size_t kCleared = 256 << 20;
    const Event start = make_event();
    const Event stop = make_event();
    check(cudaMemsetAsync(cleared_.room_for(kCleared), 0, kCleared, stream_.get()), "clearing the cache");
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
  int processors_ = 0;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
  Staging dense_;
  Staging steps_;
  Staging findings_;
  Staging cleared_;
};

}  // namespace
}  // namespace opdiff

extern "C" __attribute__((visibility("default"))) opdiff::Device* opdiff_open_cuda_device() {
  opdiff::check(cudaSetDevice(0), "no usable GPU");  // This also makes the primary context, which backends share.
  return new opdiff::CudaDevice();
}
