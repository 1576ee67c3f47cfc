// The bugs that the `faulty` backend holds.
#pragma once

#include <string>
#include <vector>

namespace opdiff {

struct PlantedBug {
  std::string name;
  std::string defect;
  std::vector<std::string> ops;
  bool needs_large_tensors = false;

  std::string backend() const { return "faulty:" + name; }
};

/// Sorted by name. It asks a worker, since the runner loads no backend.
std::vector<PlantedBug> planted_bugs();

}  // namespace opdiff
