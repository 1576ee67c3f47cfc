// What can be said about a worker that died or hung.
#pragma once

#include "harness/runner/worker_process.hpp"
#include "reports/result.hpp"

namespace opdiff {

/// Sets the verdict, message, cause, signal and log; with `backtrace` that too, which takes some milliseconds.
void describe_loss(const WorkerLost& loss, WorkerProcess& worker, bool backtrace, Result& result);

}  // namespace opdiff
