#include "harness/device/reservation.hpp"

#include "harness/system/text.hpp"

namespace opdiff {

Reservation::Reservation(Device& device, const Placement& placement)
    : device_(device), bytes_(placement.reserved), start_(device.reserve(bytes_)) {
  if (start_ == nullptr) throw OutOfMemory(bytes_text(bytes_) + " of address space");
  try {
    for (const Placement::Extent& extent : placement.extents) {
      if (!device.map(start_ + extent.start, extent.end - extent.start)) {
        throw OutOfMemory(bytes_text(placement.mapped_bytes()) + " of memory for one tensor");
      }
      extents_.push_back(extent);
    }
  } catch (...) {
    release();
    throw;
  }
}

void Reservation::release() noexcept {
  for (const Placement::Extent& extent : extents_) device_.unmap(start_ + extent.start, extent.end - extent.start);
  device_.unreserve(start_, bytes_);
}

}  // namespace opdiff
