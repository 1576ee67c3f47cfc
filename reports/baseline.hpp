// The baseline: the verdicts that a team has accepted, as a file that reviews well in git.
#pragma once

#include <string>

#include "reports/result.hpp"

namespace opdiff {

/// Reads a report or a baseline file. Throws std::runtime_error if it is of an interrupted run or contradicts itself.
Report read_baseline(const std::string& path);

/// One result a line, sorted, without what varies from run to run. Throws std::runtime_error for a report of
/// less than a whole run, which would silently excuse all that it lacks.
void write_baseline(const Report& report, const std::string& path);

}  // namespace opdiff
