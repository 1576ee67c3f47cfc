// Where a backend's memory lives: the host, or a GPU.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "harness/device/job.hpp"

namespace opdiff {

/// The device can no longer be used by this process.
struct DeviceFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Device {
 public:
  virtual ~Device() = default;

  /// Addresses and sizes below are multiples of this.
  virtual std::int64_t page_size() const = 0;
  /// Address space that faults when touched. Null if there is none left.
  virtual char* reserve(std::int64_t bytes) = 0;
  virtual void unreserve(char* start, std::int64_t bytes) noexcept = 0;
  /// Puts memory behind part of a reservation. False if there is none left.
  virtual bool map(char* start, std::int64_t bytes) = 0;
  /// Each part that was mapped is unmapped just before its reservation ends.
  virtual void unmap(char* start, std::int64_t bytes) noexcept = 0;
  virtual double available_bytes() = 0;

  /// By the end of the next `synchronize`, the job is done, what it found is merged into `findings` unless that is
  /// null, and what it read is in `job.dense`. That and `job.steps` are in the host's memory; as inputs they are read
  /// at once.
  virtual void start(const Job& job, Findings* findings) = 0;
  /// Waits for the jobs and for the backend's work. Throws DeviceFault.
  virtual void synchronize() = 0;
  virtual void* stream() = 0;

  /// A size that is far past the device's caches.
  virtual std::int64_t uncached_bytes() = 0;
  /// The seconds that `work` takes, with all that it starts on the stream.
  virtual double time(const std::function<void()>& work) = 0;
  /// Within the device's own memory, on the stream.
  virtual void copy(char* to, const char* from, std::int64_t bytes) = 0;
};

std::unique_ptr<Device> open_host_device();

/// Loads the library that drives a GPU, which only a worker with a CUDA backend needs. Throws, with the reason, if
/// there is no such library or no GPU.
std::unique_ptr<Device> open_cuda_device(const std::string& library_folder);

}  // namespace opdiff
