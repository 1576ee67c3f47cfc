// Spoils the right outputs of a suite, and asks the judge about each: would the suite catch a kernel that did that?
#pragma once

#include "harness/cases/suite.hpp"
#include "harness/runner/check.hpp"
#include "harness/selftest/spoil.hpp"

namespace opdiff {

/// The search for a case that is tighter still ends once a scaled output uses this many times its bound.
inline constexpr double kAmpleMargin = 2;

/// One output of one op, in one dtype and under one allowance. With each Spoil it makes a mutant.
struct Target {
  enum class Fate { unchanged, survived, caught };

  std::string op;
  std::string output;
  std::string dtype;  ///< The case's, and the output's too if that is another float.
  Allowances allowance = 0;

  std::array<Fate, kSpoils.size()> fates{};
  double margin = 0;  ///< The most `bound_used` by the scaled output in any case.
  std::string tightest_case;

  bool has_mutants() const { return std::ranges::max(fates) != Fate::unchanged; }
};

/// The outputs come from `right`. Throws Invalid if that does not pass a case.
std::vector<Target> mutate_outputs(Suite suite, Backend& right, Screening screening);

}  // namespace opdiff
