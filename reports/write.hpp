// The report folder: report.json, index.html, junit.xml and summary.md.
#pragma once

#include <string>

#include "reports/result.hpp"
#include "reports/terminal.hpp"

namespace opdiff {

// Whoever writes to a folder holds its Journal, which keeps others out.

/// Proves that the folder can be written, before a run spends hours. Throws std::system_error.
void prepare_report_folder(const std::string& folder);

/// Replaces the four files, each atomically, and none unless all could be written. Throws std::system_error.
void write_reports(const Report& report, const std::string& folder);

/// Prints the summary, and writes the files if `folder` is not empty.
void publish(const Report& report, const std::string& folder, Terminal& terminal);

}  // namespace opdiff
