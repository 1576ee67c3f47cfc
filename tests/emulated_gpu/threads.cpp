// Blocks run one after another, and so do a block's warps, from barrier to barrier. A warp's threads are fibers, which
// take turns from shuffle to shuffle.
#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <numeric>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "tests/emulated_gpu/gpu.hpp"

uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulated {
namespace {

constexpr unsigned kMostThreads = 1024;

/// Where a fiber goes on from.
using Place = void* [5];

enum class Stop { kEnd, kBarrier, kShuffle };

struct Fiber {
  Place place;
  // Not a multiple of a page, or the tops of the stacks would share a few lines of the cache.
  char stack[(64 << 10) + 192];
};

std::unique_ptr<Fiber> fibers[kMostThreads];
Place scheduler;
Stop last_stop;
unsigned long long offered[kWarp], gathered[kWarp];
const std::function<void()>* running;
cudaError_t last_error = cudaSuccess;

[[noreturn, gnu::noinline]] void go_to(Place place) { __builtin_longjmp(place, 1); }

// Unlike swapcontext, this makes no system call.
[[gnu::noinline]] void pass(Place from, Place to) {
  if (__builtin_setjmp(from) == 0) go_to(to);
}

void stop_at(Stop stop) {
  last_stop = stop;
  pass(fibers[threadIdx.x]->place, scheduler);
}

void run_threads() {
  for (;;) {
    (*running)();
    stop_at(Stop::kEnd);
  }
}

[[gnu::noinline]] void start(Fiber& fiber) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
  makecontext(&context, run_threads, 0);
  setcontext(&context);
}

Stop advance(unsigned thread) {
  threadIdx = {thread, 0, 0};
  if (fibers[thread]) {
    pass(scheduler, fibers[thread]->place);
  } else {
    fibers[thread] = std::make_unique<Fiber>();
    if (__builtin_setjmp(scheduler) == 0) start(*fibers[thread]);
  }
  return last_stop;
}

std::vector<unsigned> shuffled(unsigned count) {
  static std::minstd_rand random;
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

/// Those that wait for each other must all come to the same kind of stop.
template <class Advance>
Stop advance_all(const std::vector<unsigned>& turns, const Advance& advance_one) {
  const Stop stop = advance_one(turns[0]);
  for (std::size_t turn = 1; turn < turns.size(); ++turn) {
    if (advance_one(turns[turn]) != stop) fault(cudaErrorLaunchFailure);
  }
  return stop;
}

// The orders are random, so that code which needs a barrier that it lacks goes wrong.
void run_grid(unsigned blocks, unsigned threads) {
  gridDim = {blocks, 1, 1};
  blockDim = {threads, 1, 1};
  const unsigned warps = (threads + kWarp - 1) / kWarp;
  const std::vector<unsigned> lanes = shuffled(kWarp);
  const std::vector<unsigned> last_lanes = shuffled(threads - (warps - 1) * kWarp);
  const auto advance_warp = [&](unsigned warp) {
    for (;;) {
      const Stop stop = advance_all(warp + 1 < warps ? lanes : last_lanes,
                                    [&](unsigned lane) { return advance(warp * kWarp + lane); });
      if (stop != Stop::kShuffle) return stop;
      std::ranges::copy(offered, gathered);
    }
  };
  for (const unsigned block : shuffled(blocks)) {
    blockIdx = {block, 0, 0};
    while (advance_all(shuffled(warps), advance_warp) != Stop::kEnd) {
    }
  }
}

void note_launch(const void* kernel) {
  static const char* const log = std::getenv("EMULATED_KERNELS");
  static std::set<const void*> seen;
  Dl_info library;
  if (log == nullptr || !seen.insert(kernel).second || dladdr(kernel, &library) == 0) return;
  const auto offset = static_cast<const char*>(kernel) - static_cast<const char*>(library.dli_fbase);
  std::ofstream(log, std::ios::app) << std::to_string(offset) + ' ' + library.dli_fname + '\n';
}

}  // namespace

cudaError_t launch(const void* kernel, unsigned blocks, unsigned threads, std::function<void()> thread) {
  if (static_cast<int>(blocks) <= 0 || threads == 0 || threads > kMostThreads) {
    return last_error = cudaErrorInvalidConfiguration;
  }
  note_launch(kernel);
  enqueue([=, thread = std::move(thread)] {
    running = &thread;
    run_grid(blocks, threads);
  });
  return cudaSuccess;
}

void barrier() { stop_at(Stop::kBarrier); }

const unsigned long long* gather(unsigned long long value) {
  offered[threadIdx.x % kWarp] = value;
  stop_at(Stop::kShuffle);
  return gathered;
}

}  // namespace emulated

cudaError_t cudaGetLastError() { return std::exchange(emulated::last_error, cudaSuccess); }
