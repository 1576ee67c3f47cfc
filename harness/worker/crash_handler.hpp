// Leaves a CrashNote for the runner when the worker gets a fatal signal.
#pragma once

#include "harness/worker/link.hpp"

namespace opdiff {

class Loans;

/// SIGQUIT counts as fatal: the runner sends it to learn where a backend hangs.
void install_crash_handler(CrashNote& note);

/// The buffers among which a faulting address is looked up. May be null.
void watch_loans(const Loans* loans);
/// The watched buffers are about to be freed. An address in one is still looked up, while no others are watched.
void remember_loans();
void note_step(const char* step);
void note_algorithm(const char* algorithm);

}  // namespace opdiff
