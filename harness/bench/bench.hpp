// `opdiff bench`: a run in which each result that passed is also timed.
#pragma once

#include "harness/runner/run.hpp"

namespace opdiff {

/// Each case is repeated for about `seconds`. Returns the exit status.
int bench_suite(RunOptions options, double seconds);

}  // namespace opdiff
