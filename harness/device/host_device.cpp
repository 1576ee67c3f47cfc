#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>

#include "harness/device/device.hpp"
#include "harness/device/host_jobs.hpp"
#include "harness/device/host_memory.hpp"
#include "harness/system/parallel.hpp"

namespace opdiff {
namespace {

class HostDevice : public Device {
 public:
  ~HostDevice() override { keep_retired(0); }

  std::int64_t page_size() const override { return page_size_; }

  char* reserve(std::int64_t bytes) override {
    void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start != MAP_FAILED) return static_cast<char*>(start);
    if (retired_.empty()) return nullptr;
    keep_retired(0);
    return reserve(bytes);
  }

  // The addresses stay taken for a while, so that a late write faults, and does not land in another case's buffer.
  void unreserve(char* start, std::int64_t bytes) noexcept override {
    static_cast<void>(mmap(start, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
    retired_.emplace_back(start, bytes);
    retired_bytes_ += bytes;
    keep_retired(most_retired_bytes_);
  }

  bool map(char* start, std::int64_t bytes) override {
    if (bytes >= 4 << 20) madvise(start, bytes, MADV_HUGEPAGE);  // Page faults would be most of a large case's time.
    return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
  }
  void unmap(char*, std::int64_t) noexcept override {}
  double available_bytes() override { return available_host_bytes(); }

  void start(const Job& job, Findings* findings) override {
    constexpr std::int64_t kPart = 1 << 18;
    std::mutex mutex;
    parallel_tasks((job.count + kPart - 1) / kPart, core_count(), [&](std::int64_t part) {
      Findings found;
      run_part_on_host(job, part * kPart, std::min(job.count, (part + 1) * kPart), found);
      const std::scoped_lock lock(mutex);
      if (findings != nullptr) findings->merge(found);
      return true;
    });
  }

  void synchronize() override {}
  void* stream() override { return nullptr; }

  std::int64_t uncached_bytes() override { return 512 << 20; }

  double time(const std::function<void()>& work) override {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  void copy(char* to, const char* from, std::int64_t bytes) override {
    const std::int64_t share = (bytes + core_count() - 1) / core_count();
    parallel_tasks(core_count(), core_count(), [&](std::int64_t core) {
      const std::int64_t first = std::min(core * share, bytes);
      std::copy_n(from + first, std::min(share, bytes - first), to + first);
      return true;
    });
  }

 private:
  /// Enough for a thousand small cases. None under `ulimit -v`, where a backend may need the addresses.
  static std::int64_t spare_addresses() {
    rlimit limit{};
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY ? std::int64_t{8} << 30 : 0;
  }

  void keep_retired(std::int64_t bytes) noexcept {
    for (; retired_bytes_ > bytes; retired_.pop_front()) {
      munmap(retired_.front().first, retired_.front().second);
      retired_bytes_ -= retired_.front().second;
    }
  }

  std::int64_t page_size_ = sysconf(_SC_PAGESIZE);
  std::int64_t most_retired_bytes_ = spare_addresses();
  std::int64_t retired_bytes_ = 0;
  std::deque<std::pair<char*, std::int64_t>> retired_;
};

}  // namespace

std::unique_ptr<Device> open_host_device() { return std::make_unique<HostDevice>(); }

}  // namespace opdiff
