// The files that this process and its workers have loaded, each with the contents that it had then.
#pragma once

#include "harness/worker/file_uses.hpp"
#include "reports/result.hpp"

namespace opdiff {

// Any thread may call these.

void record_file_uses(const std::vector<FileUse>& uses);
/// Those of the run that this one resumes.
void adopt_loaded_files(LoadedFiles files);

LoadedFiles loaded_files();
/// Those that are new, or have another fingerprint, since the last call.
LoadedFiles take_newly_loaded();

}  // namespace opdiff
