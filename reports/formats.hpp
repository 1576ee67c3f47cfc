// The writers of a report folder's files. Each holds one result's text at a time.
#pragma once

#include "reports/result.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {

void write_html(const Report& report, StagedFile& file);
void write_junit(const Report& report, StagedFile& file);
void write_markdown(const Report& report, StagedFile& file);

}  // namespace opdiff
