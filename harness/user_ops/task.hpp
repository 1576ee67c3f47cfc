// KernelBench's and FlashInfer-Bench's files, given in the place of case files. python/opdiff/tasks reads them.
#pragma once

#include <functional>

#include "harness/cases/suite.hpp"

namespace opdiff {

/// Calls `run`, and returns its exit status. If the selection names a task, `run` finds there instead an ops file, and
/// the case file that loading it writes. Those are kept after a finding, for the reproduce line.
int with_task(Selection& selection, const std::function<int()>& run);

}  // namespace opdiff
