// Judges a backend's outputs against the reference. It knows no op and no backend.
#pragma once

#include "harness/compare/evaluate.hpp"
#include "harness/compare/tally.hpp"
#include "reports/result.hpp"

namespace opdiff {

struct JudgeOptions {
  Allowances allowed = 0;
  bool worst_case = false;
  bool full = false;
  std::uint64_t seed = 0;
  bool explain = true;  ///< On drift, evaluate again for the diagnosis and `needs`.
};

struct Judgement {
  Verdict verdict = Verdict::pass;  ///< pass, drift, or skip where an output had no value checked.
  std::string message;
  std::string cause;
  std::vector<std::string> needs;
  std::vector<OutputResult> outputs;  ///< One for each of the problem's.
  std::array<bool, kPeerTolerances.size()> allclose_fails{};
};

/// Judges the outputs that `strides` names, each laid out in memory as it says.
Judgement judge(const Problem& problem, const std::map<std::string, Dims>& strides, OutputReader& reader,
                const JudgeOptions& options);

}  // namespace opdiff
