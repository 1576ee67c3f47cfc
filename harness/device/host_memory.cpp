#include "harness/device/host_memory.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

namespace opdiff {
namespace {

// The number after `key` in a file of keys and numbers; with no key, its first word. `absent` if there is none.
double number_in(const std::string& path, const std::string& key, double absent) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  double number = 0;
  return file >> number ? number : absent;  // An unlimited cgroup says "max".
}

struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* stat_prefix;
};

constexpr CgroupFiles kVersion1{"/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_"};
constexpr CgroupFiles kVersion2{"/sys/fs/cgroup", "/memory.max", "/memory.current", ""};

// A container may see its own group at the top of the mount, so every level up to there counts.
double left_in_groups(const std::string& root, const CgroupFiles& files, std::string group) {
  double least = HUGE_VAL;
  for (;; group.resize(group.rfind('/'))) {
    const std::string folder = std::string(root).append(files.mount).append(group);
    double left = number_in(folder + files.limit, "", HUGE_VAL) - number_in(folder + files.usage, "", 0);
    for (const char* cache : {"inactive_file", "active_file"}) {  // The kernel drops these before it kills.
      left += number_in(folder + "/memory.stat", std::string(files.stat_prefix) + cache, 0);
    }
    least = std::min(least, left);
    if (group.find('/') == std::string::npos) return least;
  }
}

}  // namespace

double available_host_bytes(const std::string& root) {
  double least = number_in(root + "/proc/meminfo", "MemAvailable:", HUGE_VAL) * 1024;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string number, controllers, group;
       std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    if (controllers.empty()) least = std::min(least, left_in_groups(root, kVersion2, group));
    if (controllers.find("memory") != std::string::npos)
      least = std::min(least, left_in_groups(root, kVersion1, group));
  }
  return least;
}

}  // namespace opdiff
