// Command lines for a POSIX shell.
#pragma once

#include <string>
#include <vector>

namespace opdiff {

/// The shell reads it back as exactly these words, whatever they contain.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace opdiff
