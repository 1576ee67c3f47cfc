#include "harness/worker/keeper.hpp"

#include <csignal>
#include <cstdio>
#include <set>

namespace opdiff {

void keep_groups() {
  std::set<pid_t> groups;
  for (pid_t group = 0; std::fread(&group, sizeof group, 1, stdin) == 1;) {
    if (group > 1) groups.insert(group);
    groups.erase(-group);
  }
  for (const pid_t group : groups) kill(-group, SIGKILL);
}

}  // namespace opdiff
