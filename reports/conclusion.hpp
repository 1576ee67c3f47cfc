// What a report adds up to. The exit status and every format take it from here, so they cannot disagree.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "reports/result.hpp"

namespace opdiff {

struct Conclusion {
  /// 3 if work did not run; else 1 for findings (with a baseline, only regressions); else 3 for a shortfall; else 0.
  int status = 0;
  std::string headline;  ///< As in "FAILED: 2 findings in 40 results".
  /// Why the run proves less than was asked of it; empty if it does not.
  std::string shortfall;
  std::array<std::int64_t, kVerdictNames.size()> verdicts{};
  std::array<std::int64_t, kChangeNames.size()> changes{};
  std::int64_t findings = 0;
  std::int64_t weak_passes = 0;
  std::int64_t forward_only_passes = 0;
  std::vector<std::string> bystanders;  ///< The backends that offer none of the selected ops.

  std::int64_t count(Verdict verdict) const { return verdicts[static_cast<std::size_t>(verdict)]; }
  std::int64_t count(ChangeKind kind) const { return changes[static_cast<std::size_t>(kind)]; }
};

Conclusion conclusion_of(const Report& report);

inline bool is_known(const Change* change) { return change != nullptr && change->kind == ChangeKind::still_failing; }

/// For each result, its change against the baseline, or null.
std::vector<const Change*> changes_by_result(const Report& report);

}  // namespace opdiff
