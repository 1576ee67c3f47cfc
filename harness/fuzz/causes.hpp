// Groups a search's findings by cause, so that one bug is shrunk and written once.
#pragma once

#include "harness/fuzz/shrink.hpp"

namespace opdiff {

class Causes {
 public:
  struct Cause {
    std::string kind;  ///< The op, the symptom, and the output or buffer that it concerns.
    std::set<std::string> needed_traits;
    std::string file;
    std::int64_t cases = 1;
  };

  static std::string kind_of(const Failure& failure);

  /// Counts it if it is of a known kind, and has every trait that the known cause was shown to need.
  bool explain(const Failure& failure);
  void add(Cause cause) { causes_.push_back(std::move(cause)); }
  /// Notes that the failure is being shrunk. After a few of one kind, the rest all count as known.
  void pursue(const Failure& failure) { ++pursued_[kind_of(failure)]; }
  const std::vector<Cause>& all() const { return causes_; }

 private:
  std::vector<Cause> causes_;
  std::map<std::string, int> pursued_;
};

}  // namespace opdiff
