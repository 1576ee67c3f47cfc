// Address space on a device, with memory behind the parts that a placement names.
#pragma once

#include "harness/device/device.hpp"
#include "harness/device/placement.hpp"

namespace opdiff {

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Reservation {
 public:
  /// Throws OutOfMemory.
  Reservation(Device& device, const Placement& placement);
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { release(); }

  char* start() const { return start_; }
  const std::vector<Placement::Extent>& extents() const { return extents_; }
  /// Whether the same pages would be mapped for that placement, and the same left unmapped.
  bool suits(const Placement& placement) const { return bytes_ == placement.reserved && extents_ == placement.extents; }

 private:
  void release() noexcept;

  Device& device_;
  std::int64_t bytes_;
  char* start_;
  std::vector<Placement::Extent> extents_;
};

}  // namespace opdiff
