// Judges a backend's outputs against the reference. It knows no op and no backend.
#pragma once

#include "harness/compare/evaluate.hpp"
#include "harness/compare/tally.hpp"
#include "reports/result.hpp"

namespace opdiff {

/// When an output's screen is used: where it saves time, wherever there is one, or not at all.
enum class Screening { automatic, always, never };
inline constexpr std::array<std::string_view, 3> kScreeningNames{"auto", "always", "never"};
inline std::string name_of(Screening screening) { return std::string(kScreeningNames[static_cast<int>(screening)]); }

struct JudgeOptions {
  Allowances allowed = 0;
  bool worst_case = false;
  bool full = false;
  std::uint64_t seed = 0;
  bool explain = true;  ///< On drift, evaluate again for the diagnosis and `needs`.
  Screening screening = Screening::automatic;
};

struct Judgement {
  Verdict verdict = Verdict::pass;  ///< pass, drift, or skip where an output had no value checked, or zeros would pass.
  std::string message;
  std::string cause;
  std::vector<std::string> needs;
  std::vector<OutputResult> outputs;  ///< One for each of the problem's.
  std::array<bool, kPeerTolerances.size()> allclose_fails{};
};

/// Judges the outputs that `strides` names, each laid out in memory as it says. It gives the operands tables.
Judgement judge(Problem& problem, const std::map<std::string, Dims>& strides, OutputReader& reader,
                const JudgeOptions& options);

}  // namespace opdiff
