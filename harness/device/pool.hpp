// Where buffers get their reservations. On a GPU, mapping takes longer than a small case does, so some are kept.
#pragma once

#include <list>

#include "harness/device/reservation.hpp"

namespace opdiff {

class Pool {
 public:
  /// It keeps up to `most_pages` mapped pages, in reservations of up to a quarter of that.
  Pool(Device& device, std::int64_t most_pages) : device_(device), most_bytes_(most_pages * device.page_size()) {}

  Device& device() const { return device_; }

  /// What it holds is left from its last use. Throws OutOfMemory, but not while anything is kept.
  std::unique_ptr<Reservation> take(const Placement& placement);
  void give_back(std::unique_ptr<Reservation> reservation);
  /// Returns whether that freed anything.
  bool clear();

  // A write to a kept reservation would have faulted, had that been unmapped. So these are guarded too.
  void paint_idle();
  void find_strays(Findings& found) const;

 private:
  struct Idle {
    std::unique_ptr<Reservation> reservation;
    bool painted = false;
  };

  Device& device_;
  std::int64_t most_bytes_;
  std::list<Idle> idle_;  // The latest comes first.
};

}  // namespace opdiff
