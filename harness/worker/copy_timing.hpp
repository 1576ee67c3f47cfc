// How quickly a device copies its own memory, which no kernel that is bound by memory can beat.
#pragma once

#include "harness/device/device.hpp"
#include "harness/worker/protocol.hpp"

namespace opdiff {

/// The best of several copies that are far larger than the caches, in bytes read and written a second.
Rate measure_copy_rate(Device& device);

}  // namespace opdiff
