#include "harness/selftest/planted.hpp"

#include <sstream>

#include "harness/runner/backend.hpp"

namespace opdiff {

std::vector<PlantedBug> planted_bugs() {
  constexpr std::string_view kPrefix = "bug ";
  Backend catalogue(resolve_backend("faulty"));
  const Hello& hello = catalogue.open();
  std::vector<PlantedBug> bugs;
  for (const auto& [key, description] : hello.libraries) {
    if (!key.starts_with(kPrefix)) continue;
    PlantedBug& bug = bugs.emplace_back(PlantedBug{key.substr(kPrefix.size())});
    std::istringstream fields(description);
    std::string ops;
    std::string size;
    std::getline(std::getline(std::getline(fields, ops, '|'), size, '|'), bug.defect);
    bug.needs_large_tensors = size == "large";
    std::istringstream names(ops);
    for (std::string op; names >> op;) bug.ops.push_back(op);
  }
  require(!bugs.empty(), "the faulty backend cannot run here: {}", hello.unavailable);
  return bugs;
}

}  // namespace opdiff
