// The shrinker's passes. They only propose: whether a proposal is simpler, and still fails, is the gate's to say.
#pragma once

#include "harness/fuzz/gate.hpp"

namespace opdiff {

/// Runs them all, until none makes a step or the gate's runs are spent.
void run_passes(Gate& gate);

}  // namespace opdiff
