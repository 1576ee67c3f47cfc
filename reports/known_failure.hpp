// A failure in the baseline excuses only itself.
#pragma once

#include <string>

#include "reports/result.hpp"

namespace opdiff {

/// Both are findings of one case. Says how `now` is another failure or a worse one; empty if it is neither.
std::string worsening_of(const Result& old, const Result& now);

}  // namespace opdiff
