#include "harness/fuzz/explorer.hpp"

#include "harness/fuzz/gate.hpp"
#include "harness/fuzz/mutate.hpp"

namespace opdiff {
namespace {

constexpr double kTwinShare = 0.02;
constexpr double kLeadShare = 0.3;
constexpr double kInvalidShare = 0.08;
constexpr double kWideShare = 0.04;
// In case a backend puts sizes in its algorithms' names.
constexpr std::size_t kMostLeads = 256;

}  // namespace

Explorer::Explorer(const std::vector<const Op*>& ops, std::uint64_t seed) : seed_(seed) {
  for (const Op* op : ops) territories_.push_back({op});
}

const Sketch& Explorer::next() {
  Territory& territory = territories_[count_ % std::ssize(territories_)];
  return territory.last.emplace(choose(territory, count_++ / std::ssize(territories_)));
}

Sketch Explorer::choose(Territory& territory, std::int64_t number) const {
  Draw draw(random_bits(stream_key(seed_, "mutations of " + territory.op->name), number), DType::f32);
  if (territory.last && draw.chance(kTwinShare)) return twin_of(*territory.last);
  // An algorithm that is not yet named most likely lies next to one that is seldom reached.
  const bool follows_lead = territory.leads.size() > 1 && draw.chance(kLeadShare);
  Lead* lead = nullptr;
  for (auto& [name, other] : territory.leads) {
    if (follows_lead && (lead == nullptr || other.visits < lead->visits)) lead = &other;
  }
  if (lead != nullptr) ++lead->visits;  // Or one that its neighbours never reach would be followed for ever.
  Sketch sketch = lead != nullptr ? lead->sketch : random_sketch(*territory.op, number, seed_);
  for (auto left = draw.between(follows_lead ? 1 : 0, 3); left > 0; --left) sketch = mutated(sketch, draw);
  if (draw.chance(kInvalidShare)) return invalidated(sketch, draw);
  return draw.chance(kWideShare) ? widened(sketch, draw) : sketch;
}

void Explorer::reached(const std::string& algorithm) {
  constexpr double kMostLeadWork = 1 << 19;
  Territory& territory = territories_[(count_ - 1) % std::ssize(territories_)];
  if (!territory.last || !territory.last->rejection.empty() || territory.last->work > kMostLeadWork) return;
  if (algorithm.empty() || (territory.leads.size() == kMostLeads && !territory.leads.contains(algorithm))) return;
  Lead& lead = territory.leads[algorithm];
  lead.sketch = *territory.last;
  ++lead.visits;
}

std::int64_t Explorer::algorithms() const {
  std::int64_t total = 0;
  for (const Territory& territory : territories_) total += std::ssize(territory.leads);
  return total;
}

}  // namespace opdiff
