// Ctrl-C and SIGTERM: long work stops at its next check, so that the results so far can be reported.
#pragma once

namespace opdiff {

/// Not a std::exception, so that nothing takes it for a failure of the work that it cuts short.
struct Interrupted {};

/// A second signal ends the program at once.
void catch_interrupts();
/// The signal that came, or 0.
int interrupting_signal();
void throw_if_interrupted();

}  // namespace opdiff
