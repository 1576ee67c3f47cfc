// Device memory: cudaMalloc, and the driver's calls that reserve addresses and map memory behind them.
#include <cuda.h>
#include <sys/mman.h>

#include <map>
#include <string_view>

#include "tests/emulated_gpu/gpu.hpp"
#include "tests/emulated_gpu/machine.hpp"

namespace {

// A real page is 2 MiB, and filling that much guard band would be most of the time.
constexpr std::size_t kPage = 64 << 10;
const std::size_t kCapacity = emulated::setting("EMULATED_KIB", 4 << 20) << 10;

std::map<void*, std::size_t> mapped;
std::map<const char*, std::size_t, std::greater<>> pinned;

std::size_t free_bytes() {
  std::size_t left = kCapacity;
  for (const auto& [start, bytes] : mapped) left -= bytes;
  return left;
}

void* closed_pages(void* at, std::size_t bytes) {
  return mmap(at, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at != nullptr ? MAP_FIXED : 0), -1,
              0);
}

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
CUresult valid_if(bool holds) { return holds ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }
bool whole_pages(CUdeviceptr start, std::size_t bytes) { return bytes > 0 && start % kPage == 0 && bytes % kPage == 0; }

CUresult granularity(size_t* bytes, const CUmemAllocationProp* /*properties*/,
                     CUmemAllocationGranularity_flags /*of*/) {
  *bytes = kPage;
  return CUDA_SUCCESS;
}

CUresult reserve(CUdeviceptr* start, size_t bytes, size_t /*alignment*/, CUdeviceptr /*hint*/, unsigned long long) {
  void* room = closed_pages(nullptr, bytes + kPage);
  if (room == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  const auto first = reinterpret_cast<CUdeviceptr>(room);
  *start = (first / kPage + 1) * kPage;
  munmap(room, *start - first);
  munmap(pointer(*start + bytes), first + kPage - *start);
  return valid_if(whole_pages(*start, bytes));
}

CUresult unreserve(CUdeviceptr start, size_t bytes) { return valid_if(munmap(pointer(start), bytes) == 0); }

// A handle is only its size.
CUresult create(CUmemGenericAllocationHandle* handle, size_t bytes, const CUmemAllocationProp*, unsigned long long) {
  emulated::record("mapping");
  *handle = bytes;
  return bytes > free_bytes() ? CUDA_ERROR_OUT_OF_MEMORY : valid_if(whole_pages(0, bytes));
}

CUresult release(CUmemGenericAllocationHandle /*handle*/) { return CUDA_SUCCESS; }

CUresult map(CUdeviceptr start, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long) {
  return valid_if(whole_pages(start, bytes) && offset == 0 && bytes == handle);
}

CUresult grant(CUdeviceptr start, size_t bytes, const CUmemAccessDesc* /*access*/, size_t /*count*/) {
  return valid_if(mapped.emplace(pointer(start), bytes).second);
}

// It does not wait, so work that still needs the memory will fault.
CUresult unmap(CUdeviceptr start, size_t bytes) {
  closed_pages(pointer(start), bytes);
  return valid_if(mapped.erase(pointer(start)) == 1);
}

}  // namespace

void emulated::expose_memory(bool exposed) {
  for (const auto& [start, bytes] : mapped) mprotect(start, bytes, exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  emulated::record("mapping");
  if (bytes > free_bytes()) return cudaErrorMemoryAllocation;
  mapped[*memory = closed_pages(nullptr, bytes)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const cudaError_t status = cudaDeviceSynchronize();
  munmap(memory, mapped.extract(memory).mapped());
  return status;
}

bool emulated::is_pinned(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  const auto block = pinned.lower_bound(byte);
  return block != pinned.end() && byte < block->first + block->second;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  emulated::record("mapping");
  *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pinned[static_cast<char*>(*memory)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  const cudaError_t status = cudaDeviceSynchronize();
  munmap(memory, pinned.extract(static_cast<char*>(memory)).mapped());
  return status;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = free_bytes();
  *total = kCapacity;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* /*found*/) {
#define EMULATED(real, ours) \
  { #real, reinterpret_cast < void*>(static_cast <decltype(&(real))>(ours)) }
  static const std::map<std::string_view, void*> kFunctions = {
      EMULATED(cuMemGetAllocationGranularity, granularity),
      EMULATED(cuMemAddressReserve, reserve),
      EMULATED(cuMemAddressFree, unreserve),
      EMULATED(cuMemCreate, create),
      EMULATED(cuMemRelease, release),
      EMULATED(cuMemMap, map),
      EMULATED(cuMemSetAccess, grant),
      EMULATED(cuMemUnmap, unmap),
  };
  *function = kFunctions.at(name);
  return cudaSuccess;
}
