// Reports and baselines, read back. Every function throws std::runtime_error, naming the file, for one it cannot use.
#pragma once

#include <string>
#include <string_view>

#include "reports/result.hpp"

namespace opdiff {

/// `path` is a report.json, its folder, or a baseline file. A comparison that the file holds is not read.
Report read_report(const std::string& path);

/// The same, but it refuses a report beside which a later run has left its journal, since that report is stale.
Report read_current_report(const std::string& path);

/// The inverse of `result_json`.
Result parse_result(std::string_view json);
/// The inverse of `loaded_json`.
LoadedFiles parse_loaded(std::string_view json);

}  // namespace opdiff
