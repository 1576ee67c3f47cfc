// The jobs that a GPU has been given, and the one wait that brings back all that they found and read.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "harness/device/cuda/job_kernels.cuh"
#include "harness/device/cuda/status.hpp"

namespace opdiff {
namespace {

template <class T>
using Allocation = std::unique_ptr<T, cudaError_t (*)(void*)>;

template <class T>
Allocation<T> on_device(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)), "cudaMalloc");
  return {static_cast<T*>(memory), cudaFree};
}

/// Jobs go on the legacy default stream. That orders them with the backend's work on the stream that it was given, and
/// on any other that is not expressly non-blocking.
class JobQueue {
 public:
  explicit JobQueue(int processors) : most_blocks_(8 * processors) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, sizeof(Pinned)), "cudaMallocHost");
    pinned_.reset(new (memory) Pinned);
    reset_totals(kTotals);
  }

  void start(Job job, Findings* findings) {
    if (job.count == 0) return;
    const std::size_t dense_bytes = job.dense == nullptr ? 0 : job.count * byte_width(job.dtype);
    const std::size_t steps_bytes = job.steps == nullptr ? 0 : job.count * sizeof(std::int64_t);
    const std::size_t bytes = padded(dense_bytes) + padded(steps_bytes);
    if (bytes > sizeof(Pinned::staging)) throw std::length_error("a job has too much data for the GPU's staging");
    if (staged_ + bytes > sizeof(Pinned::staging) || recipients_.size() == kTotals) finish();

    if (job.kind == Job::Kind::read) {
      reads_.push_back({job.dense, stage(nullptr, dense_bytes), dense_bytes});
      job.dense = reads_.back().from;
    } else if (job.dense != nullptr) {
      job.dense = stage(job.dense, dense_bytes);
    }
    if (job.steps != nullptr) job.steps = static_cast<std::int64_t*>(stage(job.steps, steps_bytes));
    launch(job, total_for(findings));
  }

  /// Waits for all work on the device, the backend's too.
  void finish() {
    const std::vector<Findings*> recipients = std::exchange(recipients_, {});
    const std::vector<Read> reads = std::exchange(reads_, {});
    if (!recipients.empty()) {
      check(cudaMemcpyAsync(pinned_->found, totals_.get(), recipients.size() * sizeof(Findings), cudaMemcpyDeviceToHost,
                            cudaStreamLegacy),
            "a copy from the device");
      reset_totals(recipients.size());
    }
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    busy_ = false;
    staged_ = 0;
    for (std::size_t i = 0; i < recipients.size(); ++i) recipients[i]->merge(pinned_->found[i]);
    for (const Read& read : reads) std::memcpy(read.to, read.from, read.bytes);
  }

  bool busy() const { return busy_; }

 private:
  static constexpr std::size_t kTotals = 256;

  /// A copy to or from pageable memory would make the host wait. Kernels use `staging` where it is.
  struct Pinned {
    Findings blank[kTotals];
    Findings found[kTotals];
    alignas(Pack) char staging[2 * Job::kMostDense * sizeof(std::uint64_t)];
  };

  struct Read {
    void* to;
    void* from;
    std::size_t bytes;
  };

  static std::size_t padded(std::size_t bytes) { return (bytes + sizeof(Pack) - 1) / sizeof(Pack) * sizeof(Pack); }

  void* stage(const void* contents, std::size_t bytes) {
    void* place = pinned_->staging + std::exchange(staged_, staged_ + padded(bytes));
    return contents == nullptr ? place : std::memcpy(place, contents, bytes);
  }

  Findings* total_for(Findings* findings) {
    if (findings == nullptr) return nullptr;
    if (recipients_.empty() || recipients_.back() != findings) recipients_.push_back(findings);
    return totals_.get() + recipients_.size() - 1;
  }

  void reset_totals(std::size_t count) {
    check(cudaMemcpyAsync(totals_.get(), pinned_->blank, count * sizeof(Findings), cudaMemcpyHostToDevice,
                          cudaStreamLegacy),
          "a copy to the device");
  }

  void launch(Job job, Findings* total) {
    const auto [kernel, steps] = kernel_for(job);
    const auto blocks = static_cast<unsigned>(std::min((job.count + steps - 1) / steps, most_blocks_));
    void* arguments[] = {&job, &total};
    busy_ = true;
    check(cudaLaunchKernel(kernel, blocks, kBlockSize, arguments, 0, cudaStreamLegacy), "a launch");
  }

  std::int64_t most_blocks_;
  Allocation<Pinned> pinned_{nullptr, cudaFreeHost};
  Allocation<Findings> totals_ = on_device<Findings>(kTotals);
  std::vector<Findings*> recipients_;  // One for each total in use.
  std::vector<Read> reads_;
  std::size_t staged_ = 0;
  bool busy_ = false;
};

}  // namespace
}  // namespace opdiff
