// A case as it is written, which its "sweep" may multiply.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/cases/case.hpp"

namespace opdiff {

inline constexpr std::int64_t kMostCases = 1'000'000;

class Sweep {
 public:
  /// Throws Invalid.
  explicit Sweep(Json written);

  const std::string& name() const { return name_; }
  /// Past kMostCases it stops counting.
  std::int64_t count() const { return count_; }
  /// One of its cases, with its own name and no sweep. Throws Invalid.
  Json expand(std::int64_t index) const;

 private:
  Json base_;
  std::string name_;
  std::vector<std::pair<Json, std::int64_t>> products_;  // Each with its number of cases.
  std::int64_t count_ = 0;
};

}  // namespace opdiff
