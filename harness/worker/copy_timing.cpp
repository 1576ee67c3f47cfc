#include "harness/worker/copy_timing.hpp"

#include "harness/device/buffer.hpp"

namespace opdiff {

double measure_copy_rate(Device& device) {
  constexpr std::int64_t kBytes = 512 << 20;
  constexpr int kCopies = 6;
  if (device.available_bytes() < 3 * kBytes) return 0;
  try {
    Buffer from(device, DType::boolean, {kBytes}, {1}, 0, 0);
    Buffer to(device, DType::boolean, {kBytes}, {1}, 0, 0);
    from.paint(1);
    double best = HUGE_VAL;
    for (int copy = 0; copy < kCopies; ++copy) {
      best = std::min(best, device.time([&] { device.copy(to.data(), from.data(), kBytes); }));
    }
    return 2 * kBytes / best;
  } catch (const OutOfMemory&) {
    return 0;
  }
}

}  // namespace opdiff
