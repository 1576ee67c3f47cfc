// The case files that some paths stand for.
#pragma once

#include <string>
#include <vector>

namespace opdiff {

/// Each file once. Folders are searched for *.json, through links too. `notes` gets a sentence on each hidden folder,
/// which is left out. Throws Invalid for a folder with no such file, and for a link that may have led to some.
std::vector<std::string> find_case_files(const std::vector<std::string>& paths, std::vector<std::string>& notes);

}  // namespace opdiff
