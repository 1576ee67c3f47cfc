// The shrinker's pass for the op `graph`, which comes before all others.
#pragma once

#include "harness/fuzz/gate.hpp"

namespace opdiff {

/// Takes nodes out until none can go alone.
void cut_graph(Gate& gate);

/// One for each node. None for any other op than `graph`.
std::vector<std::string> operators_of(const Sketch& sketch);

}  // namespace opdiff
