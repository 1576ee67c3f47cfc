// The one queue that all streams share, with its faults, copies and events.
#include <ucontext.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <vector>

#include "tests/emulated_gpu/gpu.hpp"
#include "tests/emulated_gpu/machine.hpp"

struct CUstream_st {};
struct CUevent_st {
  std::chrono::steady_clock::time_point reached;
};

namespace emulated {
namespace {

std::vector<std::function<void()>> queue;
volatile cudaError_t sticky = cudaSuccess;
ucontext_t after_fault;

// The sources are compiled to trap on a misaligned access, which is a SIGILL or a SIGTRAP.
void on_signal(int number) { fault(number == SIGSEGV ? cudaErrorIllegalAddress : cudaErrorMisalignedAddress); }

class Catching {
 public:
  explicit Catching(int number) : number_(number) {
    struct sigaction ours = {};
    ours.sa_handler = on_signal;
    sigaction(number, &ours, &earlier_);
  }
  ~Catching() { sigaction(number_, &earlier_, nullptr); }

 private:
  int number_;
  struct sigaction earlier_ = {};
};

}  // namespace

void enqueue(std::function<void()> work) { queue.push_back(std::move(work)); }

cudaError_t drain() {
  record("synchronization");
  if (queue.empty()) return sticky;
  const Catching signals[] = {Catching(SIGSEGV), Catching(SIGILL), Catching(SIGTRAP)};
  expose_memory(true);
  getcontext(&after_fault);
  if (sticky == cudaSuccess) {
    for (const auto& work : queue) work();
  }
  queue.clear();
  expose_memory(false);
  return sticky;
}

void fault(cudaError_t status) {
  sticky = status;
  setcontext(&after_fault);
  std::abort();
}

}  // namespace emulated

using emulated::drain;
using emulated::enqueue;

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return *stream = new CUstream_st, cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return drain(); }
cudaError_t cudaDeviceSynchronize() { return drain(); }

// Pageable memory on the host is read or written before the call returns, which may mean waiting for the stream.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t /*stream*/) {
  enqueue([=] { std::memcpy(to, from, bytes); });
  if (kind == cudaMemcpyDeviceToDevice) return cudaSuccess;
  return emulated::is_pinned(kind == cudaMemcpyHostToDevice ? from : to) ? cudaSuccess : drain();
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t /*stream*/) {
  enqueue([=] { std::memset(to, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return *event = new CUevent_st, cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return drain(); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  enqueue([=] { delete event; });
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  enqueue([=] { event->reached = std::chrono::steady_clock::now(); });
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (end->reached.time_since_epoch().count() == 0) return cudaErrorNotReady;
  *milliseconds = std::chrono::duration<float, std::milli>(end->reached - start->reached).count();
  return cudaSuccess;
}
