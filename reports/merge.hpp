// Joins the reports of a run's shards.
#pragma once

#include <string>
#include <vector>

#include "reports/result.hpp"

namespace opdiff {

/// Throws std::runtime_error if a shard is missing, repeated, unfinished, or of another suite or other code.
Report merge_reports(const std::vector<std::string>& paths);

}  // namespace opdiff
