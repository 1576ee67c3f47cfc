#include "harness/worker/copy_timing.hpp"

#include "harness/device/buffer.hpp"
#include "harness/system/text.hpp"

namespace opdiff {

Rate measure_copy_rate(Device& device) {
  constexpr int kCopies = 6;
  try {
    const std::int64_t bytes = device.uncached_bytes();
    if (device.available_bytes() < 3 * bytes) throw OutOfMemory(bytes_text(3 * bytes) + " of free memory");
    Pool pool(device, 0);
    Buffer from(pool, DType::boolean, {bytes}, {1}, 0, 0);
    Buffer to(pool, DType::boolean, {bytes}, {1}, 0, 0);
    from.paint(1);
    device.synchronize();
    double best = HUGE_VAL;
    for (int copy = 0; copy < kCopies; ++copy) {
      best = std::min(best, device.time([&] { device.copy(to.data(), from.data(), bytes); }));
    }
    return {2 * bytes / best};
  } catch (const OutOfMemory& error) {
    return {.failure = std::string("it needs ") + error.what()};
  } catch (const DeviceFault& fault) {
    return {.failure = fault.what()};
  }
}

}  // namespace opdiff
