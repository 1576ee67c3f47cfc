// Connects operands to where their values come from.
#pragma once

#include "harness/definition/problem.hpp"
#include "harness/inputs/npy.hpp"

namespace opdiff {

/// Opens `operand.file` and reads the operand from it.
std::shared_ptr<const NpyArray> attach_file(Operand& operand);

/// Computes the small inputs once, since a reference reads most elements many times. Large ones stay functions.
void tabulate_inputs(Problem& problem, double most_elements = HUGE_VAL);

}  // namespace opdiff
