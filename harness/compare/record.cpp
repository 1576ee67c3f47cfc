#include "harness/compare/record.hpp"

#include <utility>

#include "harness/system/parallel.hpp"

namespace opdiff {

void Record::raise(double share) {
  for (double most = share_; share > most && !share_.compare_exchange_weak(most, share);) {
  }
}

void Record::confirm(const Claim& claim) {
  const Output& output = evaluation_.output;
  const ArithmeticScope scope(evaluation_.arithmetic);
  std::vector<Expected> expected;
  Slice slice(output.shape, expected, nullptr);
  output.slicing.compute(unravel(claim.position, output.shape), slice);
  raise(bound_used(expected.at(0).number, claim.actual, output.dtype));
}

void Record::claim(const Claim& claim) {
  constexpr std::size_t kMostOpen = 1 << 16;
  if (claim.share <= share_) return;
  std::unique_lock lock(mutex_);
  // The highest so far is confirmed at once, which keeps the record close behind and the open claims few.
  if (claim.share > highest_claim_) {
    highest_claim_ = claim.share;
    lock.unlock();
    return confirm(claim);
  }
  claims_.push_back(claim);
  const bool is_full = claims_.size() >= kMostOpen;
  lock.unlock();
  if (is_full) settle(1);
}

void Record::settle(int threads) {
  std::unique_lock lock(mutex_);
  std::vector<Claim> claims = std::exchange(claims_, {});
  lock.unlock();
  std::erase_if(claims, [&](const Claim& claim) { return claim.share <= share_; });
  std::ranges::sort(claims, std::greater(), &Claim::share);
  constexpr double kWorthAThread = 1 << 15;
  const bool is_much = evaluation_.sample.slice_cost * static_cast<double>(claims.size()) > kWorthAThread;
  parallel_tasks(std::ssize(claims), is_much ? threads : 1, [&](std::int64_t next) {
    if (claims[next].share <= share_) return false;
    confirm(claims[next]);
    return true;
  });
}

}  // namespace opdiff
