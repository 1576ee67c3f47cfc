// Linux kills a worker when its runner dies, but not what the worker has started. The keeper is a process that does.
#pragma once

#include <string_view>

namespace opdiff {

/// The one argument that makes opdiff-worker the keeper.
inline constexpr std::string_view kKeeperArgument = "keeper";

/// Reads process groups' numbers from standard input, each as a pid_t, and negated once the group has ended. When the
/// input ends, it kills those that are left.
void keep_groups();

}  // namespace opdiff
