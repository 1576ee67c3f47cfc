// Starting opdiff-worker, and seeing to it that nothing which it starts outlives the runner.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace opdiff {

/// Starts it at the head of a process group, with no signal ignored or blocked. `variables`, each NAME=VALUE, are set
/// on top of the runner's own. `descriptors` gives the runner's for each number of its; a standard one that is left out
/// is /dev/null.
pid_t spawn_worker(const std::vector<std::string>& arguments, const std::vector<std::string>& variables,
                   const std::map<int, int>& descriptors);

/// Between these two calls, the process group is killed if the runner dies.
void keep_group(pid_t group);
void release_group(pid_t group);

}  // namespace opdiff
