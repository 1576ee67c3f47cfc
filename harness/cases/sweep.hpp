// A case as it is written, which its "sweep" and its "pairwise" may multiply.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/cases/case.hpp"

namespace opdiff {

inline constexpr std::int64_t kMostCases = 1'000'000;

/// What cases come to once their sweeps are expanded.
struct SweepSize {
  std::int64_t cases = 0;  ///< Past kMostCases it stops counting.
  double name_bytes = 0;
  double text_bytes = 0;

  /// Throws Invalid once the total is more than a run may have.
  void add(const SweepSize& more);
};

class Sweep {
 public:
  struct Choice {
    std::string label;
    Json settings;  ///< Values by dotted path.
  };
  struct Key {
    std::string name;
    std::vector<Choice> choices;
  };

  /// Throws Invalid.
  explicit Sweep(Json written);

  const std::string& name() const { return name_; }
  std::int64_t count() const { return size_.cases; }
  const SweepSize& size() const { return size_; }
  /// One of its cases, with its own name and no sweep. Throws Invalid.
  Json expand(std::int64_t index) const;

 private:
  struct Product {
    std::vector<Key> keys;
    std::int64_t first;  // The index of its first case.
  };

  Json base_;
  std::string name_;
  std::vector<Product> products_;
  std::vector<Key> paired_;
  std::vector<std::vector<std::size_t>> rows_;  // Each has a choice for each of `paired_`.
  SweepSize size_;
};

}  // namespace opdiff
