// What Python's faulthandler prints when a worker crashes or hangs.
#pragma once

#include <string>

namespace opdiff {

/// Cuts such a dump down to the user's own frames, the innermost last, as in a traceback. Where there are none, it
/// keeps the libraries'. The rest of the log stays as it is.
std::string with_short_python_stack(std::string log);

}  // namespace opdiff
