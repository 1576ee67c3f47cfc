// What changed between a baseline and a report.
#pragma once

#include <set>
#include <string>

#include "reports/result.hpp"

namespace opdiff {

/// Cases that the files hold but that a run was told to leave. Anything else that the report lacks has vanished.
struct LeftOut {
  std::set<std::string> by_selection;
  std::set<std::string> by_shard;
};

Comparison compare_reports(const Report& baseline, const std::string& baseline_name, const Report& report,
                           const LeftOut& left_out = {});

}  // namespace opdiff
