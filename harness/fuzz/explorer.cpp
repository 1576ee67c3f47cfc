#include "harness/fuzz/explorer.hpp"

#include <sstream>

#include "harness/fuzz/gate.hpp"
#include "harness/fuzz/mutate.hpp"
#include "harness/fuzz/random_case.hpp"
#include "harness/user_ops/graph.hpp"

namespace opdiff {
namespace {

constexpr double kTwinShare = 0.02;
constexpr double kLeadShare = 0.3;
constexpr double kInvalidShare = 0.08;
// A wide case takes as long as fifty others, so few are drawn once each axis has had one.
constexpr double kFirstWideShare = 0.25;
constexpr double kLaterWideShare = 0.01;
// A dtype in which the backend has declined this many cases, and run none, gets only a small share of the rest.
constexpr std::int64_t kDeclinesToLearnFrom = 20;
constexpr double kDeclinedShare = 0.1;
// In case a backend puts sizes in its algorithms' names.
constexpr std::size_t kMostLeads = 256;

}  // namespace

Explorer::Explorer(const std::vector<const Op*>& ops, std::uint64_t seed) : seed_(seed) {
  for (const Op* op : ops) territories_.push_back({op});
}

const Sketch& Explorer::next() {
  current_ = &*std::ranges::min_element(territories_, {}, &Territory::next_turn);
  // Chains get as many turns as there are other ops.
  const std::size_t turns = is_graph(*current_->op) ? territories_.size() - 1 : current_->paths.size();
  current_->next_turn += 1 / std::max(static_cast<double>(turns), 1.0);
  return current_->last.emplace(choose(*current_, current_->cases++));
}

std::vector<DType> Explorer::dtypes_for(const Territory& territory, Draw& draw) {
  std::vector<DType> all = RandomCaseOptions().dtypes;
  std::vector<DType> taken = all;
  for (const auto& [dtype, uptake] : territory.uptake) {
    if (uptake.ran == 0 && uptake.offered >= kDeclinesToLearnFrom) std::erase(taken, dtype);
  }
  return draw.chance(kDeclinedShare) || taken.empty() ? all : taken;
}

std::optional<Sketch> Explorer::perhaps_widened(Territory& territory, const Sketch& sketch, Draw& draw) {
  // An axis counts as done once it has been wide, or has twice refused to be.
  constexpr int kDone = 2;
  std::vector<Slot> sizes = slots_of(sketch);
  std::erase_if(sizes, [](const Slot& slot) { return !slot.is_size(); });
  if (sizes.empty()) return std::nullopt;
  const auto tries = [&](const Slot& slot) -> int& {
    return territory.widenings[{sketch.inputs[slot.input].name, slot.index}];
  };
  const Slot slot = std::ranges::min(sizes, {}, tries);
  if (!draw.chance(tries(slot) < kDone ? kFirstWideShare : kLaterWideShare)) return std::nullopt;
  std::optional<Sketch> wide = widened(sketch, slot, draw);
  if (!wide) {
    ++tries(slot);
    return std::nullopt;
  }
  for (const Slot& other : sizes) tries(other) += value_of(*wide, other) == value_of(*wide, slot) ? kDone : 0;
  return wide;
}

Sketch Explorer::choose(Territory& territory, std::int64_t number) const {
  Draw draw(random_bits(stream_key(seed_, "mutations of " + territory.op->name), number), DType::f32);
  // A new chain is worth more than an old one's mutation, and costs less than finding which of its sizes are tied.
  if (is_graph(*territory.op)) return random_sketch(*territory.op, number, {seed_, dtypes_for(territory, draw)});
  if (territory.last && draw.chance(kTwinShare)) return twin_of(*territory.last);
  // An algorithm that is not yet named most likely lies next to one that is seldom reached.
  const bool follows_lead = territory.leads.size() > 1 && draw.chance(kLeadShare);
  Lead* lead = nullptr;
  for (auto& [name, other] : territory.leads) {
    if (follows_lead && (lead == nullptr || other.visits < lead->visits)) lead = &other;
  }
  if (lead != nullptr) ++lead->visits;  // Or one that its neighbours never reach would be followed for ever.
  Sketch sketch =
      lead != nullptr ? lead->sketch : random_sketch(*territory.op, number, {seed_, dtypes_for(territory, draw)});
  for (auto left = draw.between(follows_lead ? 1 : 0, 3); left > 0; --left) sketch = mutated(sketch, draw);
  if (draw.chance(kInvalidShare)) return invalidated(sketch, draw);
  if (std::optional<Sketch> wide = perhaps_widened(territory, sketch, draw)) return *std::move(wide);
  return territory.crossing.grown(sketch, draw);
}

void Explorer::reached(const std::string& algorithm) {
  constexpr double kMostLeadWork = 1 << 19;
  Territory& territory = *current_;
  if (!territory.last || !territory.last->rejection.empty() || territory.last->work > kMostLeadWork) return;
  if (algorithm.empty() || (territory.leads.size() == kMostLeads && !territory.leads.contains(algorithm))) return;
  std::istringstream names(algorithm);
  for (std::string name; std::getline(names, name, ',');) territory.paths.insert(without_numbers(name));
  Lead& lead = territory.leads[algorithm];
  lead.sketch = *territory.last;
  ++lead.visits;
}

void Explorer::ran(bool it_did) {
  if (!current_->last || !current_->last->rejection.empty()) return;
  Uptake& uptake = current_->uptake[current_->last->dtype];
  ++uptake.offered;
  uptake.ran += it_did ? 1 : 0;
}

std::int64_t Explorer::algorithms() const {
  std::int64_t total = 0;
  for (const Territory& territory : territories_) total += std::ssize(territory.leads);
  return total;
}

}  // namespace opdiff
