// Reports and results as JSON, in the form that schemas/report.schema.json describes.
#pragma once

#include <string>
#include <string_view>

#include "reports/result.hpp"

namespace opdiff {

/// `text` as it will read back from JSON: with U+FFFD for each invalid sequence.
std::string valid_utf8(std::string_view text);

/// One line. Without `evidence` it leaves out the bulky parts: plots, worst elements, the log and the backtrace.
std::string result_json(const Result& result, bool evidence = true);

/// The start of a report's object: every member but the results, ending with the `[` that opens them.
/// The list of loaded files is long, and only `merge` reads it.
std::string report_json_head(const Report& report, bool with_loaded_files);

/// One line, which is a list.
std::string loaded_json(const LoadedFiles& files);

/// The same two for a baseline, which keeps only what a comparison needs.
std::string baseline_result_json(const Result& result);
std::string baseline_json_head(const Report& report);

}  // namespace opdiff
