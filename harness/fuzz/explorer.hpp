// The stream of cases that `opdiff fuzz` runs. It follows from the seed, and the algorithms that the backend names.
#pragma once

#include "harness/fuzz/sketch.hpp"

namespace opdiff {

class Explorer {
 public:
  Explorer(const std::vector<const Op*>& ops, std::uint64_t seed);

  /// The ops take turns.
  const Sketch& next();
  /// The last case reached this algorithm.
  void reached(const std::string& algorithm);
  std::int64_t algorithms() const;

 private:
  struct Lead {
    Sketch sketch;  // The latest case that reached an algorithm.
    std::int64_t visits = 0;
  };
  struct Territory {
    const Op* op;
    std::map<std::string, Lead> leads;
    std::optional<Sketch> last;
  };

  Sketch choose(Territory& territory, std::int64_t number) const;

  std::vector<Territory> territories_;
  std::uint64_t seed_;
  std::int64_t count_ = 0;
};

}  // namespace opdiff
