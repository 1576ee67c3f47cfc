// The largest `bound_used` among the elements that a screen passes. It is the reference's own, so that a report does
// not depend on whether a screen ran.
#pragma once

#include <atomic>
#include <mutex>

#include "harness/compare/evaluate.hpp"

namespace opdiff {

/// Any thread may call it.
class Record {
 public:
  /// An element that uses at most this share. A bound that is too low overstates it.
  struct Claim {
    double share;
    std::int64_t position;
    double actual;
  };

  explicit Record(const Evaluation& evaluation) : evaluation_(evaluation) {}

  double share() const { return share_; }
  void raise(double share);
  void claim(const Claim& claim);
  /// Has the reference confirm the claims that are open, the highest first, until none can beat the record.
  void settle(int threads);

 private:
  void confirm(const Claim& claim);

  const Evaluation& evaluation_;
  std::atomic<double> share_ = 0;
  std::mutex mutex_;
  double highest_claim_ = 0;
  std::vector<Claim> claims_;
};

}  // namespace opdiff
