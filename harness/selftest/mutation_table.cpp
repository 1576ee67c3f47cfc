#include "harness/selftest/mutation_table.hpp"

#include "reports/printable.hpp"

namespace opdiff {
namespace {

std::string cells_of(const Target& target) {
  return fmt::format("{} | {} | {} | {}", target.op, target.output, target.dtype,
                     target.allowance == 0 ? "none" : allowance_names(target.allowance).at(0));
}

void print_weakest(std::vector<Target> targets) {
  std::erase_if(targets,
                [](const Target& target) { return target.tightest_case.empty() || target.margin >= kAmpleMargin; });
  if (targets.empty()) return;
  std::ranges::stable_sort(targets, {}, &Target::margin);
  fmt::print("\n| op | output | dtype | allowance | bound used when scaled | in the tightest case |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- |\n");
  for (const Target& target : targets) {
    fmt::print("| {} | {:.1f} | {} |\n", cells_of(target), target.margin, printable(target.tightest_case));
  }
}

}  // namespace

std::int64_t print_mutants(std::vector<Target> targets) {
  fmt::print("| output spoiled | mutants | caught |\n| --- | --- | --- |\n");
  std::vector<std::string> survivors;
  for (std::size_t spoil = 0; spoil < kSpoils.size(); ++spoil) {
    std::int64_t mutants = 0;
    std::int64_t caught = 0;
    for (const Target& target : targets) {
      mutants += target.fates[spoil] != Target::Fate::unchanged ? 1 : 0;
      caught += target.fates[spoil] == Target::Fate::caught ? 1 : 0;
      if (target.fates[spoil] != Target::Fate::survived) continue;
      survivors.push_back(fmt::format("| {} | {} |", kSpoilNames[spoil], cells_of(target)));
    }
    fmt::print("| {} | {} | {} |\n", kSpoilNames[spoil], mutants, caught);
  }
  if (!survivors.empty())
    fmt::print("\n| MISSED | op | output | dtype | allowance |\n| --- | --- | --- | --- | --- |\n");
  for (const std::string& survivor : survivors) fmt::print("{}\n", survivor);
  print_weakest(std::move(targets));
  return std::ssize(survivors);
}

}  // namespace opdiff
