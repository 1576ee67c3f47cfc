// A case's "alias": the outputs that it puts in the memory of its inputs.
#pragma once

#include "harness/cases/field.hpp"
#include "harness/definition/problem.hpp"

namespace opdiff {

/// Sets Operand::aliased_by. Throws Invalid.
void read_aliases(const Field& aliases, Problem& problem);

}  // namespace opdiff
