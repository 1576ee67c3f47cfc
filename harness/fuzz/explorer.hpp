// The stream of cases that `opdiff fuzz` runs. It follows from the seed, the algorithms that the backend names, and the
// cases that it declines.
#pragma once

#include <set>

#include "harness/definition/draw.hpp"
#include "harness/fuzz/crossing.hpp"

namespace opdiff {

class Explorer {
 public:
  Explorer(const std::vector<const Op*>& ops, std::uint64_t seed);

  /// The ops take turns, and one gets more of them the more algorithms it has shown.
  const Sketch& next();
  /// The last case reached this algorithm.
  void reached(const std::string& algorithm);
  /// Whether the backend ran the last case, in any variant.
  void ran(bool it_did);
  std::int64_t algorithms() const;

 private:
  struct Lead {
    Sketch sketch;  // The latest case that reached an algorithm.
    std::int64_t visits = 0;
  };
  struct Uptake {
    std::int64_t offered = 0;
    std::int64_t ran = 0;
  };
  struct Territory {
    const Op* op;
    std::map<std::string, Lead> leads;
    std::set<std::string> paths;  // The names that its algorithms join, without their numbers.
    std::optional<Sketch> last;
    std::int64_t cases = 0;
    double next_turn = 0;
    std::map<DType, Uptake> uptake;
    std::map<std::pair<std::string, int>, int> widenings;  // By input and axis.
    Crossing crossing;
  };

  Sketch choose(Territory& territory, std::int64_t number) const;
  static std::vector<DType> dtypes_for(const Territory& territory, Draw& draw);
  static std::optional<Sketch> perhaps_widened(Territory& territory, const Sketch& sketch, Draw& draw);

  std::vector<Territory> territories_;
  Territory* current_ = nullptr;
  std::uint64_t seed_;
};

}  // namespace opdiff
