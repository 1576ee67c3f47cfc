// Blocks run one after another. A block's threads are fibers, which take turns from barrier to barrier.
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "tests/emulated_gpu/gpu.hpp"

uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulated {
namespace {

constexpr unsigned kMostThreads = 1024;

/// Where a fiber goes on from.
using Place = void* [5];

struct Fiber {
  Place place;
  bool finished;
  unsigned long long offered;
  // Not a multiple of a page, or the tops of the stacks would share a few lines of the cache.
  char stack[(64 << 10) + 192];
};

std::unique_ptr<Fiber> fibers[kMostThreads];
Place scheduler;
const std::function<void()>* running;
cudaError_t last_error = cudaSuccess;

[[noreturn, gnu::noinline]] void go_to(Place place) { __builtin_longjmp(place, 1); }

// Unlike swapcontext, this makes no system call.
[[gnu::noinline]] void pass(Place from, Place to) {
  if (__builtin_setjmp(from) == 0) go_to(to);
}

void run_threads() {
  for (;;) {
    (*running)();
    fibers[threadIdx.x]->finished = true;
    barrier();
  }
}

[[gnu::noinline]] void start(Fiber& fiber) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
  makecontext(&context, run_threads, 0);
  setcontext(&context);
}

/// Up to its next barrier. Returns whether it ended instead.
bool advance(unsigned thread) {
  threadIdx = {thread, 0, 0};
  if (fibers[thread]) {
    pass(scheduler, fibers[thread]->place);
  } else {
    fibers[thread] = std::make_unique<Fiber>();
    if (__builtin_setjmp(scheduler) == 0) start(*fibers[thread]);
  }
  return std::exchange(fibers[threadIdx.x]->finished, false);
}

std::vector<unsigned> shuffled(unsigned count) {
  static std::minstd_rand random;
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

// The order is random, so that code which needs a barrier that it lacks goes wrong.
void run_grid(unsigned blocks, unsigned threads) {
  gridDim = {blocks, 1, 1};
  blockDim = {threads, 1, 1};
  const std::vector<unsigned> turns = shuffled(threads);
  for (const unsigned block : shuffled(blocks)) {
    blockIdx = {block, 0, 0};
    unsigned finished = 0;
    while (finished == 0) finished = std::ranges::count_if(turns, advance);
    if (finished != threads) fault(cudaErrorLaunchFailure);  // Some wait at a barrier that the others never reach.
  }
}

}  // namespace

cudaError_t launch(unsigned blocks, unsigned threads, std::function<void()> kernel) {
  if (static_cast<int>(blocks) <= 0 || threads == 0 || threads > kMostThreads) {
    return last_error = cudaErrorInvalidConfiguration;
  }
  enqueue([=, kernel = std::move(kernel)] {
    running = &kernel;
    run_grid(blocks, threads);
  });
  return cudaSuccess;
}

void barrier() { pass(fibers[threadIdx.x]->place, scheduler); }

unsigned long long shuffle_down(unsigned long long value, unsigned lanes) {
  fibers[threadIdx.x]->offered = value;
  barrier();
  if (threadIdx.x % kWarp + lanes < kWarp) value = fibers[threadIdx.x + lanes]->offered;
  barrier();
  return value;
}

}  // namespace emulated

cudaError_t cudaGetLastError() { return std::exchange(emulated::last_error, cudaSuccess); }
