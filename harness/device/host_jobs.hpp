// The passes of job.hpp on one core of the host, with vector code for the lines that lie side by side in memory.
#pragma once

#include "harness/device/job.hpp"

namespace opdiff {

/// As `run_part`.
void run_part_on_host(const Job& job, std::int64_t begin, std::int64_t end, Findings& findings);

}  // namespace opdiff
