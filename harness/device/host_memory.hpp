// How much more memory this process can touch before the kernel kills something.
#pragma once

#include <string>

namespace opdiff {

/// The least of what the machine and each enclosing cgroup have left. `root` is where /proc and /sys are.
double available_host_bytes(const std::string& root = "");

}  // namespace opdiff
