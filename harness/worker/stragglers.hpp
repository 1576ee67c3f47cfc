// Threads that a backend has left at work after its case.
#pragma once

namespace opdiff {

/// Waits, for up to a second, while another thread runs or sleeps. One that waits for work, as in a pool, does not
/// count.
void await_stragglers();

}  // namespace opdiff
